// What each step's jobs used, against what they were granted.

const cpus = (thousandths) => String(Number((thousandths / 1000).toFixed(2)));

// A job's CPUs are its mean over its whole time, and its memory and disk are its peaks.
const RESOURCES = [
  { title: "CPUs", name: "cpu", format: cpus, used: (job) => job.cpu_ms && (1000 * job.cpu_ms) / Math.max(job.milliseconds, 1) },
  { title: "Memory", name: "memory", format: size, used: (job) => job.memory, isFatal: true },
  { title: "Disk", name: "disk", format: size, used: (job) => job.disk, isFatal: true },
];

// The text is of the job that came nearest to its limit. The solid part of the bar is the median job.
function gauge(own, { name, format, used, isFatal }) {
  const given = (job) => job[`given_${name}`];
  const measuredJobs = own.filter((job) => used(job) !== undefined);
  if (!own.some(given)) return shown(format, peak(measuredJobs.map(used)));
  const limited = measuredJobs.filter(given);
  const share = (job) => used(job) / given(job);
  const fullest = limited.reduce((most, job) => (share(job) > share(most) ? job : most), limited[0]);
  const bar = (kind, part) => html("i", { class: kind, style: { width: `${Math.min(part, 1) * 100}%` } });
  const limit = fullest ? given(fullest) : greatest(known(own, `given_${name}`));
  const asked = peak(known(own, `asked_${name}`));
  return html(
    "div",
    { class: isFatal && fullest && share(fullest) >= 0.9 ? "gauge tight" : "gauge" },
    shown(format, fullest && used(fullest)),
    span("faint", ` of ${format(limit)}`),
    asked && span("cut", ` (asked for ${format(asked)})`),
    span("track", fullest && [bar("most", share(fullest)), bar("usual", median(limited.map(share)))]),
  );
}

function resources() {
  const all = graph.nodes.map((_, step) => ({ step, own: [] }));
  for (const job of jobs.filter((it) => it.milliseconds !== undefined)) all[job.step].own.push(job);
  const rows = all.filter(({ own }) => own.length);
  const isGranted = ({ name }) => jobs.some((job) => job[`given_${name}`]);
  const columns = [
    { title: "Step", kind: "name", cell: ({ step }) => stepName(step) },
    { title: "Jobs", kind: "figure", cell: ({ own }) => number(own.length) },
    { title: "Median time", kind: "figure", cell: ({ own }) => time(median(known(own, "milliseconds"))) },
    { title: "Longest", kind: "figure", cell: ({ own }) => time(greatest(known(own, "milliseconds"))) },
    ...RESOURCES.map((it) => ({ title: it.title, kind: isGranted(it) ? "wide" : "figure", cell: ({ own }) => gauge(own, it) })),
  ];
  const legend = [key("usual", "median job"), key("most", "greatest"), key("track", "granted")];
  const view = html("div", { class: "card scroll stacks" }, table(columns, rows));
  return rows.length > 0 && section("Resources", legend, view, borrowing() && note(borrowing()));
}
