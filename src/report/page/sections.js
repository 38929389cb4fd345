// The sections of the page, from the data that rex wrote into it.

const report = JSON.parse(document.getElementById("data").textContent);
const { run, graph, jobs } = report;

// Later ones are drawn over earlier ones.
const STATES = ["cached", "ran", "running", "stopped", "failed"];

const stepOf = (job) => graph.nodes[job.step];
const describe = (node) => [...node.lines, node.site].filter(Boolean).join("\n");
const titleOf = (job) => [stepOf(job).lines[0], job.label].filter(Boolean).join(" ");
const key = (state, text = state) => span("key", span(`dot ${state}`), text);
const statesIn = (some) => STATES.filter((state) => some.some((job) => job.state === state));
const known = (some, field) => some.map((job) => job[field]).filter((value) => value !== undefined);
const peak = (values) => (values.length ? greatest(values) : undefined);

function median(values) {
  const sorted = [...values].sort((left, right) => left - right);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

const borrowing = () =>
  jobs.some((job) => job.state === "cached" && job.milliseconds !== undefined) &&
  "The figures of a cached job are from the run in which it ran.";

function stepName(index) {
  const step = graph.nodes[index];
  return html("span", { class: "step-name", title: describe(step) }, html("b", {}, step.lines[0]), " ", span("faint", step.lines[1]));
}

function section(title, aside, ...content) {
  const heading = html("header", {}, html("h2", {}, title), html("div", { class: "aside" }, aside));
  return html("section", { id: title.toLowerCase() }, heading, ...content);
}

function masthead() {
  const figure = (title, value, detail) =>
    value !== undefined && html("div", {}, html("dt", {}, title), html("dd", {}, value, detail && html("small", {}, detail)));
  const own = jobs.filter((job) => job.state !== "cached");
  const spent = known(own.flatMap((job) => [job, ...(job.tries ?? [])]), "cpu_ms");
  const memory = peak(known(own, "memory"));
  const hungriest = own.find((job) => job.memory === memory);
  const sizes = known(report.results.files, "bytes");
  const tally = statesIn(jobs).map((state) => key(state, `${number(jobs.filter((job) => job.state === state).length)} ${state}`));
  const started = run.time.replace("T", " at ").replace(/:\d\d(\.\d+)?Z$/, " UTC");
  const steps = graph.nodes.filter((node) => node.kind === "step");
  return html(
    "header",
    { class: "masthead" },
    html("div", { class: "title" }, html("h1", {}, run.workflow), span(`status ${run.status}`, run.status)),
    html("p", { class: "faint facts" }, started && span("", `Started ${started}`), span("", `Run ${run.id}`)),
    html(
      "dl",
      { class: "card figures" },
      figure("Jobs", number(jobs.length), tally),
      figure("Duration", run.milliseconds === undefined ? undefined : time(run.milliseconds), count(steps.length, "step")),
      figure("CPU time", spent.length ? time(sum(spent)) : undefined, `in ${count(spent.length, "job")}`),
      figure("Peak memory", memory === undefined ? undefined : size(memory), hungriest && `in ${stepOf(hungriest).lines[0]}`),
      figure("Results", report.results.count ? count(report.results.count, "file") : undefined,
        sizes.length === report.results.count && size(sum(sizes))),
    ),
    report.remarks.map((remark) => html("p", { class: "remark" }, remark)),
  );
}

function steps() {
  const kinds = ["input", "result"].filter((kind) => graph.nodes.some((node) => node.kind === kind));
  const legend = [...kinds.map((kind) => key(kind)), ...statesIn(jobs).map((state) => key(state))];
  if (graph.edges.some((edge) => edge.from === edge.to)) legend.push(span("", "↻ feeds itself"));
  if (graph.edges.some((edge) => edge.back && edge.from !== edge.to)) legend.push(key("dashed", "leads back"));
  return graph.nodes.length > 0 && section("Steps", legend, graphView(graph));
}

function failures() {
  const failed = jobs.filter((job) => job.state === "failed");
  const stream = (name, { text, is_cut }) => [
    html("h3", {}, is_cut ? `The end of ${name}` : name[0].toUpperCase() + name.slice(1)),
    html("pre", { tabindex: 0 }, text),
  ];
  const toEnd = ({ target }) => target.querySelectorAll("pre").forEach((log) => (log.scrollTop = log.scrollHeight));
  const one = ({ job: index, stderr }, place) => {
    const job = jobs[index];
    const commands = [`rex log --job ${job.id}`, `rex shell ${job.id}`].map((line) => html("code", {}, line));
    return html(
      "details",
      { class: "card failure", open: place < 3 && "", ontoggle: toEnd },
      html("summary", {}, html("b", {}, titleOf(job)), span("error", job.error), span("faint", stepOf(job).site)),
      job.tries?.map(({ error }, at) => note(`Try ${at + 1}: ${error}`)),
      stderr?.text && stream("standard error", stderr),
      !stderr?.text && note(stderr ? "It printed nothing on standard error." : "What it printed is not stored."),
      html("p", { class: "commands" }, span("faint", "On the host that ran it:"), commands),
    );
  };
  const aside = count(failed.length, "job") + (run.status === "succeeded" ? " failed, and the workflow went on" : "");
  const left = failed.length - report.failures.length;
  const rest = left > 0 && note(`${count(left, "more job")} failed. Search the jobs below for “failed”.`);
  return failed.length > 0 && section("Failures", aside, report.failures.map(one), rest);
}

function timeline() {
  const tries = jobs.flatMap((job) => [job, ...(job.tries ?? []).map((it) => ({ ...job, ...it, state: "failed" }))]);
  const timed = tries.filter((job) => job.state !== "cached" && job.started_ms !== undefined);
  const hasCached = jobs.some((job) => job.state === "cached");
  return timed.length > 0 && section("Timeline", hasCached && "Cached jobs are left out", timelineView(timed));
}

// An SVG in an <img> can run no script. Inside another SVG it stays so, even if it is opened in a tab of its own.
function showPicture(image, { type, base64 }) {
  const source = `data:${type};base64,${base64}`;
  if (type !== "image/svg+xml") return fill(image, { src: source }, []);
  const inner = new Image();
  inner.onerror = () => (image.alt = "This picture cannot be shown");
  inner.onload = () => {
    const frame = { width: inner.width || 300, height: inner.height || 150 };
    const outer = svg("svg", { ...frame, viewBox: `0 0 ${frame.width} ${frame.height}` }, svg("image", { ...frame, href: source }));
    image.src = `data:${type};base64,${btoa(new XMLSerializer().serializeToString(outer))}`;
  };
  inner.src = source;
  return image;
}

function files(title, listing, ...before) {
  const columns = [
    { title: "File", kind: "text", cell: (file) => file.name },
    title === "Results" && { title: "Made by", kind: "name", cell: (file) => shown(stepName, file.step) },
    { title: "Size", kind: "figure", cell: (file) => (file.bytes === undefined ? span("faint", "no longer stored") : size(file.bytes)) },
  ].filter(Boolean);
  const rest = listing.count > listing.files.length && note(`Only the first ${number(listing.files.length)} files are listed.`);
  const list = pagedTable(columns, listing.files, (file) => file.name, 12);
  return listing.count > 0 && section(title, count(listing.count, "file"), ...before, list, rest);
}

function results() {
  const { shown: pictures, left_out } = report.pictures;
  const figure = (picture) => {
    const onclick = ({ currentTarget }) => currentTarget.parentElement.classList.toggle("large");
    const image = showPicture(html("img", { alt: picture.name }), picture);
    return html("figure", { class: "card" }, html("button", { onclick, title: "Change the size" }, image), html("figcaption", {}, picture.name));
  };
  const gallery = pictures.length > 0 && html("div", { class: "gallery" }, pictures.map(figure));
  const rest = left_out > 0 && note(`No preview for ${count(left_out, "more picture")}, to keep this page small.`);
  return files("Results", report.results, gallery, rest);
}

function software() {
  const columns = [
    { title: "Package", kind: "text", cell: (it) => it.name },
    { title: "Version", kind: "text", cell: (it) => it.version },
    { title: "From", cell: (it) => span("faint", it.source) },
  ];
  const one = ({ tools, id, platform, is_here, packages }) => {
    const named = packages.filter((it) => it.is_named).map((it) => span("chip", it.name, " ", span("faint", it.version)));
    const all = pagedTable(columns, packages, (it) => `${it.name} ${it.source}`, 12);
    return html(
      "div",
      { class: "card image" },
      html("p", {}, html("b", {}, tools.join(", ")), span("faint", platform), html("code", { class: "faint" }, id)),
      named.length > 0 && html("p", {}, named),
      !is_here && note("This image was not found on the host, so its packages are not listed."),
      packages.length > 0 && html("details", {}, html("summary", {}, `All ${count(packages.length, "package")}`), all),
    );
  };
  return report.images.length > 0 && section("Software", count(report.images.length, "image"), report.images.map(one));
}

function allJobs() {
  const measure = (title, format, field) => ({ title, kind: "figure", cell: (job) => shown(format, job[field]), order: (job) => job[field] });
  const columns = [
    { title: "ID", cell: (job) => html("code", {}, job.id) },
    { title: "Step", kind: "name", cell: (job) => stepName(job.step) },
    { title: "Label", kind: "text", cell: (job) => [job.label, job.error && html("div", { class: "error" }, job.error)] },
    { title: "State", cell: (job) => key(job.state, job.tries ? `${job.state}, try ${job.tries.length + 1}` : job.state) },
    measure("Time", time, "milliseconds"),
    measure("CPU time", time, "cpu_ms"),
    measure("Memory", size, "memory"),
    measure("Disk", size, "disk"),
  ];
  const words = (job) => [job.id, titleOf(job), stepOf(job).lines[1], job.state, job.error].join(" ");
  return jobs.length > 0 && section("Jobs", borrowing(), pagedTable(columns, jobs, words, 20));
}

const sections = [steps(), failures(), timeline(), resources(), results(), files("Inputs", report.inputs), software(), allJobs()].filter(Boolean);
const links = sections.map(({ id }) => html("a", { href: `#${id}` }, id));
document.title = `${run.workflow} · rex report`;
document.body.append(
  html("nav", {}, html("div", {}, span("brand", "rex", span("faint", " report")), links)),
  html("main", {}, masthead(), sections, html("footer", { class: "faint" }, `Written by rex ${report.version}. This page uses no network.`)),
);
