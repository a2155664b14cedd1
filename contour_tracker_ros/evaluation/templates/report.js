// Keeps each clip's video, timeline, plan view and table of tracks at one time.
"use strict";

const INK = "#1f2933", SOFT = "#5c6873", RULE = "#d9dee3";
const AXIS_HEIGHT = 20;  // px under the timeline's lanes
const PATH_GAP = 1;  // s without a position, after which a path is broken
const RECENT = 30;  // s either side of now that a plan which follows the robot shows
const LEAD = 0.002;  // s past a frame's own time, so that rounding never shows the frame before

// The least of 1, 2, 5, 10, 20 and so on that is no smaller than `least`.
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find(factor => factor * power >= least);
}

// A cleared context that counts in CSS pixels and is sharp on any screen.
function blank(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  return pen;
}

// A path's point at a time, or undefined where the path has none.
function pointAt(path, time) {
  if (!path.length || time < path[0][0] - 2 * LEAD || time > path.at(-1)[0] + 2 * LEAD) return;
  const next = path.findIndex(point => point[0] >= time);
  if (next <= 0) return path.at(next);
  const [before, after] = [path[next - 1], path[next]];
  if (after[0] - before[0] > PATH_GAP) return;
  const share = (time - before[0]) / (after[0] - before[0]);
  return before.map((value, i) => i < 3 ? value + share * (after[i] - value) : value);
}

class Timeline {
  constructor(canvas, data, seek) {
    Object.assign(this, {canvas, data, length: Math.max(data.end - data.start, 0.001)});
    // Tracks share lanes, so that 500 need only as many as were ever there at once.
    const laneEnds = [];
    this.lanes = data.tracks.map(track => {
      let lane = laneEnds.findIndex(end => end < track.present[0][0]);
      if (lane < 0) lane = laneEnds.length;
      laneEnds[lane] = track.present.at(-1)[1];
      return lane;
    });
    this.laneHeight = Math.min(16, 96 / laneEnds.length);
    canvas.style.height = `${Math.max(laneEnds.length, 1) * this.laneHeight + AXIS_HEIGHT + 4}px`;
    canvas.onpointerdown = canvas.onpointermove = event => {
      if (event.buttons === 1) seek(data.start + this.length * event.offsetX / canvas.clientWidth);
    };
  }

  draw(now, selected) {
    const {canvas, data, laneHeight} = this, pen = blank(canvas);
    const width = canvas.clientWidth, axis = canvas.clientHeight - AXIS_HEIGHT;
    const x = time => (time - data.start) / this.length * width;
    const bars = (spans, top, height, colour) => {
      pen.fillStyle = colour;
      for (const [first, last] of spans) {
        pen.fillRect(x(first), top, Math.max(x(last) - x(first), 1.5), height);
      }
    };
    bars(data.problems, 0, canvas.clientHeight, "#ffe2ad");
    const step = roundStep(this.length * 80 / width);
    for (let tick = Math.ceil(data.start / step); tick * step <= data.end; tick++) {
      pen.fillStyle = RULE;
      pen.fillRect(x(tick * step), 0, 1, axis + 6);
      pen.fillStyle = SOFT;
      pen.fillText(`${+(tick * step).toFixed(3)} s`, x(tick * step) + 3, axis + 15);
    }
    data.tracks.forEach((track, index) => {
      const top = 2 + this.lanes[index] * laneHeight, height = 0.85 * laneHeight;
      if (track.id === selected) bars(track.present, top - 2, height + 4, INK);
      bars(track.present, top, height, track.colour);
      bars(track.occluded, top + 0.2 * height, 0.6 * height, "#ffffffd0");
      const [first, last] = track.present[0];
      pen.fillStyle = INK;
      if (height > 10 && x(last) - x(first) > 36) pen.fillText(`#${track.id}`, x(first) + 3, top + 11);
    });
    pen.fillStyle = INK;
    pen.fillRect(x(now) - 1, 0, 2, canvas.clientHeight);
  }
}

class PlanView {
  constructor(canvas, reach, data, seek) {
    Object.assign(this, {canvas, reach, data});
    const points = [data.robot, ...data.tracks.map(track => track.path)].flat();
    this.bounds = [1, 2].map(axis => points.reduce(
      ([low, high], point) => [Math.min(low, point[axis]), Math.max(high, point[axis])],
      [Infinity, -Infinity]));
    // A long drive is too small to read as a whole, so its view starts by following the robot.
    if (this.bounds.some(([low, high]) => high - low > 40)) reach.value = "10";
    canvas.onclick = event => {
      const distance = point => {
        const [x, y] = this.toPage(point);
        return Math.hypot(x - event.offsetX, y - event.offsetY);
      };
      const drawn = points.filter(this.shows), nearer = (a, b) => distance(b) < distance(a) ? b : a;
      if (drawn.length) seek(drawn.reduce(nearer)[0]);
    };
  }

  draw(now, selected) {
    const {canvas, data} = this, pen = blank(canvas);
    const width = canvas.clientWidth, height = canvas.clientHeight;
    const robot = pointAt(data.robot, now), reach = Number(this.reach.value);
    const centre = robot ?? data.robot.findLast(point => point[0] <= now) ?? data.robot[0];
    const [[left, right], [bottom, top]] =
      reach ? [1, 2].map(axis => [centre[axis] - reach, centre[axis] + reach]) : this.bounds;
    const scale = Math.min((width - 60) / (right - left + 1), (height - 30) / (top - bottom + 1));
    this.shows = ([time]) => !reach || Math.abs(time - now) < RECENT;
    this.toPage = ([, x, y]) =>
      [width / 2 + scale * (x - (left + right) / 2), height / 2 - scale * (y - (bottom + top) / 2)];

    const metres = roundStep(30 / scale), square = metres * scale, origin = this.toPage([0, 0, 0]);
    pen.fillStyle = RULE;
    for (let x = origin[0] % square; x < width; x += square) pen.fillRect(x, 0, 0.6, height);
    for (let y = origin[1] % square; y < height; y += square) pen.fillRect(0, y, width, 0.6);
    pen.fillStyle = SOFT;
    pen.fillText(`A square is ${metres} m`, 8, height - 8);

    const places = data.tracks.map(track => pointAt(track.path, now));
    data.tracks.forEach((track, index) => {
      pen.globalAlpha = places[index] || track.id === selected ? 1 : 0.3;
      this.stroke(pen, track.path, track.colour, track.id === selected ? 4 : 2);
    });
    pen.globalAlpha = 1;
    this.stroke(pen, data.robot, INK, 2);
    data.tracks.forEach((track, index) => {
      if (!places[index]) return;
      const [x, y] = this.toPage(places[index]);
      pen.fillStyle = track.colour;
      pen.beginPath();
      pen.arc(x, y, 6, 0, 2 * Math.PI);
      pen.fill();
      pen.fillStyle = INK;
      pen.fillText(`#${track.id}`, x + 8, y - 6);
    });
    if (robot) {
      pen.translate(...this.toPage(robot));
      pen.rotate(-robot[3]);
      pen.fillStyle = INK;
      pen.fill(new Path2D("M12 0L-7 8L-3 0L-7-8Z"));
    }
  }

  stroke(pen, path, colour, lineWidth) {
    Object.assign(pen, {strokeStyle: colour, lineWidth, lineJoin: "round"});
    pen.beginPath();
    path.filter(this.shows).forEach((point, index, drawn) => {
      const joined = index > 0 && point[0] - drawn[index - 1][0] <= PATH_GAP;
      pen[joined ? "lineTo" : "moveTo"](...this.toPage(point));
    });
    pen.stroke();
  }
}

// A click on a heading sorts by its column, and a second one reverses the order. Blanks stay last.
function sortable(table) {
  for (const heading of table.querySelectorAll("th:has(button)")) {
    heading.onclick = () => {
      const sign = heading.ariaSort === "ascending" ? -1 : 1;
      for (const other of table.querySelectorAll("th")) other.ariaSort = null;
      heading.ariaSort = sign > 0 ? "ascending" : "descending";
      const key = row => sign * (row.cells[heading.cellIndex].dataset.value ?? sign * 1e300);
      table.tBodies[0].append(...[...table.tBodies[0].rows].sort((a, b) => key(a) - key(b)));
    };
  }
}

function connect(clip) {
  const find = selector => clip.querySelector(selector);
  const data = JSON.parse(find("script").textContent), video = find("video");
  const rows = new Map([...clip.querySelectorAll("[data-track]")].map(r => [+r.dataset.track, r]));
  let now = data.start, selected;

  function draw() {
    find("output").value = `${now.toFixed(2)} s`;
    for (const view of views) view.draw(now, selected);
    for (const {id, present} of data.tracks) {
      const isPresent = present.some(([first, last]) => first <= now + LEAD && now <= last + 2 * LEAD);
      rows.get(id).classList.toggle("present", isPresent);
      rows.get(id).classList.toggle("selected", id === selected);
    }
  }
  function seek(time) {
    now = Math.min(Math.max(time, data.start), data.end);
    if (video) video.currentTime = now - data.start + LEAD;
    draw();
  }
  function follow() {
    now = Math.min(Math.max(video.currentTime - LEAD, 0) + data.start, data.end);
    draw();
  }

  const views = [new Timeline(find(".timeline"), data, seek)];
  if (find(".plan")) {
    views.push(new PlanView(find(".plan"), find("select"), data, seek));
    find("select").onchange = draw;
  }
  clip.onclick = event => {
    const target = event.target.closest("[data-time]"), row = event.target.closest("[data-track]");
    if (!target) return;
    selected = row ? +row.dataset.track : selected;
    seek(+target.dataset.time);
    find(".views").scrollIntoView({block: "nearest"});
  };
  if (video) {
    const explain = () => { video.hidden = true; find(".unplayable").hidden = false; };
    const play = () => { follow(); if (!video.paused) requestAnimationFrame(play); };
    Object.assign(video, {onerror: explain, ontimeupdate: follow, onplay: play});
    if (video.error) explain();
  }
  if (find(".tracks")) sortable(find(".tracks"));
  addEventListener("resize", draw);
  draw();
}

document.querySelectorAll(".review").forEach(connect);
