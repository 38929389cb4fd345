// When each job ran: one band for each step, in which jobs that overlap lie in different lanes.

const TALLEST_BAND = 64;
const TICKS = [1, 2, 5, 10, 20, 50, 100, 200, 500]
  .concat([1, 2, 5, 10, 15, 30].map((seconds) => seconds * 1000))
  .concat([1, 2, 5, 10, 15, 30].map((minutes) => minutes * 60_000))
  .concat([1, 2, 3, 6, 12, 24, 48, 96, 240, 720].map((hours) => hours * 3_600_000));

// Each job takes the first lane that is free.
function inLanes(jobs) {
  const lanes = [];
  for (const job of [...jobs].sort((left, right) => left.started_ms - right.started_ms)) {
    const free = lanes.find((lane) => lane.at(-1).end <= job.started_ms);
    if (free) free.push(job);
    else lanes.push([job]);
  }
  return lanes;
}

// All the bars of one state are one path, so that 20,000 jobs are a handful of elements.
function drawBand(lanes, width, perMillisecond, ticks) {
  const pitch = Math.min(TALLEST_BAND / lanes.length, 12);
  const thickness = Math.max(pitch >= 4 ? pitch - 2 : pitch, 1);
  const height = Math.max(Math.ceil(pitch * lanes.length) + 14, 30);
  const top = (height - pitch * (lanes.length - 1) - thickness) / 2;
  const barOf = (job) => {
    const length = (job.end - job.started_ms) * perMillisecond;
    return { x: job.started_ms * perMillisecond, length: Math.max(length > 4 ? length - 1 : length, job.state === "failed" ? 3 : 1.5) };
  };
  const paths = Object.fromEntries(STATES.map((state) => [state, ""]));
  lanes.forEach((lane, row) => {
    for (const job of lane) {
      const { x, length } = barOf(job);
      const tall = job.state === "failed" ? Math.max(thickness, 3) : thickness;
      paths[job.state] += `M${x.toFixed(1)} ${(top + row * pitch).toFixed(1)}h${length.toFixed(1)}v${tall.toFixed(1)}h-${length.toFixed(1)}z`;
    }
  });
  const tip = svg("title");
  const onpointermove = ({ clientX, clientY, currentTarget }) => {
    const frame = currentTarget.getBoundingClientRect();
    const isUnder = ({ x, length }) => clientX - frame.left >= x - 1 && clientX - frame.left <= x + length + 1;
    const job = lanes[Math.floor((clientY - frame.top - top) / pitch)]?.find((it) => isUnder(barOf(it)));
    tip.textContent = job ? [titleOf(job), job.state, job.milliseconds && time(job.milliseconds)].filter(Boolean).join("\n") : "";
  };
  const grid = svg("path", { class: "grid", d: ticks.map((tick) => `M${Math.round(tick * perMillisecond) + 0.5} 0v${height}`).join("") });
  const bars = STATES.filter((state) => paths[state]).map((state) => svg("path", { class: `mark ${state}`, d: paths[state] }));
  return svg("svg", { width, height, onpointermove }, tip, grid, bars);
}

function timelineView(tries) {
  // A job whose end is not known runs off the right edge.
  const lastNews = Math.max(greatest(tries.map((job) => job.started_ms + (job.milliseconds ?? 0))), 1);
  const end = tries.some((job) => job.milliseconds === undefined) ? lastNews * 1.1 : lastNews;
  const jobs = tries.map((job) => ({ ...job, end: job.milliseconds === undefined ? end : job.started_ms + job.milliseconds }));
  const byStep = new Map();
  for (const job of jobs) (byStep.get(job.step) ?? byStep.set(job.step, []).get(job.step)).push(job);
  const bands = [...byStep].map(([step, own]) => ({ step, lanes: inLanes(own) }));
  bands.sort((left, right) => left.lanes[0][0].started_ms - right.lanes[0][0].started_ms);
  const draw = (room) => {
    const names = Math.min(190, Math.round(room * 0.3));
    const width = room - names - 28;
    const interval = TICKS.find((tick) => (tick / end) * width >= (room < 600 ? 64 : 80)) ?? end;
    const ticks = Array.from({ length: Math.floor(end / interval) + 1 }, (_, index) => index * interval);
    const labelled = ticks.filter((tick) => (tick / end) * width + 3.2 * time(tick).length < width + 26);
    const label = (tick) => svg("text", { x: (tick / end) * width, y: 20 }, tick ? time(tick) : "0");
    const rows = bands.map(({ step, lanes }) => [stepName(step), drawBand(lanes, width, width / end, ticks)]);
    const style = { gridTemplateColumns: `${names}px ${width}px` };
    return html("div", { class: "bands", style }, span(), svg("svg", { class: "axis", width, height: 28 }, labelled.map(label)), rows);
  };
  return responsive(html("div", { class: "card timeline" }), draw);
}
