//! The HTTP server: it accepts connections, guards each request, and hands it to REST or to MCP.

mod connection;
mod guard;
mod mcp;
mod openapi;
mod response;
mod rest;
mod wire;

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;

use rex::engine::EngineError;
use rex_job::{Cancel, lock};
use rex_process::{sleep, spawn, within};
use smol::Async;
use smol::lock::RwLock;

use self::connection::Connection;
pub use self::guard::Guard;
use self::response::Response;
use self::wire::{Exchange, Wire};
use crate::Service;
use crate::fault::{Fault, Result, Status};
use crate::limits::{CONNECTIONS, HEAD_BYTES, TICK};
use crate::mcp::Mcp;
use crate::upkeep::every;

/// How long a connection that is being closed may go on, so that its client can read the last response.
const LINGER: Duration = Duration::from_secs(1);

struct Server {
    service: Arc<Service>,
    mcp: Arc<Mcp>,
    guard: Guard,
    openapi: OnceLock<String>,
    /// Each request holds this for reading, until it has been answered.
    answering: RwLock<()>,
    connections: Mutex<Vec<Weak<Connection>>>,
    /// Ends every connection.
    closing: Cancel,
}

/// Serves until `stop` is cancelled, and then tidies up.
pub fn serve(
    service: &Arc<Service>,
    listener: TcpListener,
    guard: Guard,
    stop: &Cancel,
) -> Result<(), EngineError> {
    // The standard library's queue is shorter than our own limit, and a client that finds it full waits a second.
    rustix::net::listen(&listener, 4 * CONNECTIONS as i32).map_err(EngineError::new)?;
    let listener = Async::new(listener).map_err(EngineError::new)?;
    let server = Arc::new(Server {
        service: service.clone(),
        mcp: Mcp::new(service),
        guard,
        openapi: OnceLock::new(),
        answering: RwLock::new(()),
        connections: Mutex::default(),
        closing: Cancel::default(),
    });
    let watching = server.clone();
    let _watch = every(TICK, &server.closing, move || watching.drop_stalled());
    let farewell = async {
        within(LINGER, server.answering.write()).await;
        server.closing.cancel();
    };
    smol::future::block_on(service.run_until(stop, spawn(server.clone().accept(listener)), farewell))
}

impl Server {
    async fn accept(self: Arc<Self>, listener: Async<TcpListener>) {
        loop {
            // The host may be out of file descriptors for the moment.
            let Ok((socket, _)) = listener.accept().await else {
                sleep(TICK).await;
                continue;
            };
            if self.open_connections().len() >= CONNECTIONS {
                refuse(socket.get_ref());
            } else {
                let connection = Connection::new(socket, self.closing.child());
                lock(&self.connections).push(Arc::downgrade(&connection));
                spawn(self.clone().converse(connection)).detach();
            }
            smol::future::yield_now().await;
        }
    }

    fn open_connections(&self) -> std::sync::MutexGuard<'_, Vec<Weak<Connection>>> {
        let mut connections = lock(&self.connections);
        connections.retain(|connection| connection.strong_count() > 0);
        connections
    }

    fn drop_stalled(&self) {
        let connections = Vec::from_iter(self.open_connections().iter().filter_map(Weak::upgrade));
        connections.iter().for_each(|connection| connection.drop_if_stalled());
    }

    async fn converse(self: Arc<Self>, connection: Arc<Connection>) {
        let _ = connection.dropped.or(self.answer_all(Wire::new(connection.clone()))).await;
    }

    async fn answer_all(&self, mut wire: Wire) -> io::Result<()> {
        let connection = wire.connection.clone();
        loop {
            let mut exchange = match wire.next_request().await {
                Ok(Some(exchange)) => exchange,
                Ok(None) => return Ok(()),
                Err(fault) => break connection.write(refusal(&fault).as_bytes()).await?,
            };
            let _answering = self.answering.read().await;
            connection.renew_patience();
            let response = self.answer(&mut exchange).await.unwrap_or_else(Response::from);
            connection.renew_patience();
            if !exchange.respond(response).await? {
                break;
            }
            // A client that sends requests without a pause would otherwise keep the thread from every other.
            smol::future::yield_now().await;
        }
        within(LINGER, connection.close()).await;
        Ok(())
    }

    async fn answer(&self, exchange: &mut Exchange<'_>) -> Result<Response> {
        match self.guard.check(exchange) {
            // A stranger may not keep one of the connections.
            Err(fault) => Ok(Response::from(fault).closing()),
            Ok(()) if exchange.request.uri().path() == "/mcp" => self.answer_mcp(exchange).await,
            Ok(()) => self.answer_rest(exchange).await,
        }
    }
}

/// Answers a connection that there is no room for, without waiting for its request.
fn refuse(mut socket: &TcpStream) {
    let fault =
        Status::Busy.because(format!("the server has all the {CONNECTIONS} connections that it takes"));
    let _ = socket.write_all(refusal(&fault).as_bytes());
    // With bytes unread, closing would reset the connection.
    let _ = socket.read(&mut [0; HEAD_BYTES]);
}

/// A whole response, for a connection that has no request which could be answered.
fn refusal(fault: &Fault) -> String {
    let (code, body) = (fault.status.http_code(), fault.to_json());
    let headers =
        format!("Content-Type: application/json\r\nContent-Length: {}\r\nConnection: close", body.len());
    format!("HTTP/1.1 {code} \r\n{headers}\r\n\r\n{body}")
}
