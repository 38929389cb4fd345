-- For wrk: posts each line of the file that it is given in turn, and counts the answers that lack the page count.
local requests, threads = {}, {}
sent, wrong = 0, 0

function setup(thread) table.insert(threads, thread) end

function init(arguments)
    for body in io.lines(arguments[1]) do table.insert(requests, wrk.format("POST", nil, nil, body)) end
end

function request()
    sent = sent + 1
    return requests[(sent - 1) % #requests + 1]
end

function response(_, _, body)
    if not body:find('"Ok": ?3') then wrong = wrong + 1 end
end

function done(summary)
    local line = '{"answers": %d, "seconds": %f, "sent": %d, "wrong": %d}'
    local thread = threads[1]
    print(line:format(summary.requests, summary.duration / 1e6, thread:get("sent"), thread:get("wrong")))
end
