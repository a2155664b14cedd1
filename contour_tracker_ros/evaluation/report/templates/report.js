// Keeps each clip's video, timeline, plan view and table of tracks at one time.
"use strict";

const INK = "#1f2933", SOFT = "#5c6873", RULE = "#d9dee3";
const AXIS_HEIGHT = 20;  // px under the timeline's lanes
const PATH_GAP = 1;  // s without a position, after which a path is broken
const RECENT = 30;  // s either side of now that a plan which follows the robot shows
const CLICK_REACH = 8;  // px from a path within which a click is on it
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

// An id on a white ground, which can be read over any colour, and wholly inside the canvas.
function tag(pen, text, x, y) {
  const width = pen.measureText(text).width + 4;
  x = Math.min(x, pen.canvas.clientWidth - width);
  y = Math.max(y, 0);
  pen.fillStyle = "white";
  pen.fillRect(x, y, width, 12);
  pen.fillStyle = INK;
  pen.fillText(text, x + 2, y + 10);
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
    canvas.onkeydown = event => {
      const frames = {ArrowLeft: -1, ArrowRight: 1}[event.key];
      if (!frames || event.altKey) return;
      event.preventDefault();
      seek(this.now + frames * data.period);
    };
  }

  draw(now, selected) {
    const {canvas, data, laneHeight} = this, pen = blank(canvas);
    this.now = now;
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
      const label = `${+(tick * step).toFixed(3)} s`, left = x(tick * step) + 3;
      if (left + pen.measureText(label).width <= width) pen.fillText(label, left, axis + 15);
    }
    data.tracks.forEach((track, index) => {
      const top = 2 + this.lanes[index] * laneHeight, height = 0.85 * laneHeight;
      if (track.id === selected) bars(track.present, top - 2, height + 4, INK);
      bars(track.present, top, height, track.colour);
      bars(track.occluded, top + 0.2 * height, 0.6 * height, "#ffffffd0");
      const [first, last] = track.present[0];
      const id = `#${track.id}`, fits = x(last) - x(first) > pen.measureText(id).width + 10;
      if (height > 12 && fits) tag(pen, id, x(first) + 3, top + (height - 12) / 2);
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
      const hit = this.hit(event);
      if (hit) seek(hit.time, hit.id);
    };
    canvas.onpointermove = event => { canvas.style.cursor = this.hit(event) ? "pointer" : ""; };
  }

  // The time and the track of the nearest place on a drawn path, if the pointer is on one.
  hit({offsetX, offsetY}) {
    let hit, least = CLICK_REACH;
    for (const {id, path} of [{path: this.data.robot}, ...this.data.tracks]) {
      for (const [from, to] of this.segments(path)) {
        const [x, y] = this.toPage(from), [endX, endY] = this.toPage(to), dx = endX - x, dy = endY - y;
        const along = ((offsetX - x) * dx + (offsetY - y) * dy) / (dx * dx + dy * dy || 1);
        const share = Math.min(Math.max(along, 0), 1);
        const distance = Math.hypot(x + share * dx - offsetX, y + share * dy - offsetY);
        if (distance < least) [hit, least] = [{id, time: from[0] + share * (to[0] - from[0])}, distance];
      }
    }
    return hit;
  }

  // What is drawn of a path, as pairs of points. A point after a break is paired with itself.
  segments(path) {
    return path.filter(this.shows).map((point, index, drawn) =>
      [index > 0 && point[0] - drawn[index - 1][0] <= PATH_GAP ? drawn[index - 1] : point, point]);
  }

  draw(now, selected) {
    const {canvas, data} = this, pen = blank(canvas);
    const width = canvas.clientWidth, height = canvas.clientHeight;
    const robot = pointAt(data.robot, now), reach = Number(this.reach.value);
    const centre = robot ?? data.robot.findLast(point => point[0] <= now) ?? data.robot[0];
    this.shows = ([time]) => !reach || Math.abs(time - now) < RECENT;
    // The plan widens to hold the chosen mover: where it is, or else where it was last or first.
    const path = data.tracks.find(track => track.id === selected)?.path, shown = path?.filter(this.shows);
    const chosen = path && (pointAt(path, now) ?? shown.findLast(point => point[0] <= now) ?? shown[0]);
    const round = axis => [Math.min(centre[axis] - reach, (chosen ?? centre)[axis]),
                           Math.max(centre[axis] + reach, (chosen ?? centre)[axis])];
    const [[left, right], [bottom, top]] = reach ? [1, 2].map(round) : this.bounds;
    const scale = Math.min((width - 60) / (right - left + 1), (height - 30) / (top - bottom + 1));
    this.toPage = ([, x, y]) =>
      [width / 2 + scale * (x - (left + right) / 2), height / 2 - scale * (y - (bottom + top) / 2)];

    const metres = roundStep(30 / scale), square = metres * scale, origin = this.toPage([0, 0, 0]);
    pen.fillStyle = RULE;
    for (let x = origin[0] % square; x < width; x += square) pen.fillRect(x, 0, 0.6, height);
    for (let y = origin[1] % square; y < height; y += square) pen.fillRect(0, y, width, 0.6);
    pen.fillStyle = SOFT;
    pen.fillText(`A square is ${metres} m`, 8, height - 8);
    if (path && !chosen) pen.fillText(`#${selected} has no position${path.length ? " now" : ""}`, 8, 16);

    const places = data.tracks.map(track => pointAt(track.path, now));
    data.tracks.forEach((track, index) => {
      pen.globalAlpha = places[index] || track.id === selected ? 1 : 0.3;
      this.stroke(pen, track.path, track.colour, track.id === selected ? 4 : 2);
    });
    pen.globalAlpha = 1;
    this.stroke(pen, data.robot, INK, 2);
    data.tracks.forEach((track, index) => {
      const place = places[index] ?? (track.id === selected && chosen);
      if (!place) return;
      const [x, y] = this.toPage(place);
      pen.fillStyle = pen.strokeStyle = track.colour;
      pen.beginPath();
      pen.arc(x, y, 6, 0, 2 * Math.PI);
      pen[places[index] ? "fill" : "stroke"]();
      tag(pen, `#${track.id}`, x + 7, y - 18);
    });
    if (robot) {
      pen.translate(...this.toPage(robot));
      pen.rotate(-robot[3]);
      pen.fillStyle = INK;
      pen.fill(new Path2D("M12 0L-7 8L-3 0L-7-8Z"));
    }
  }

  stroke(pen, path, colour, lineWidth) {
    Object.assign(pen, {strokeStyle: colour, lineWidth, lineCap: "round"});
    pen.beginPath();
    for (const [from, to] of this.segments(path)) {
      pen.moveTo(...this.toPage(from));
      pen.lineTo(...this.toPage(to));
    }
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
      table.parentElement.scrollTop = 0;
    };
  }
}

function connect(clip) {
  const find = selector => clip.querySelector(selector);
  const data = JSON.parse(find("script").textContent), video = find("video");
  const rows = new Map([...clip.querySelectorAll("[data-track]")].map(r => [+r.dataset.track, r]));
  let now = data.start, selected, isLoading = false;

  function draw() {
    find("output").value = `${now.toFixed(2)} s`;
    for (const view of views) view.draw(now, selected);
    for (const {id, present} of data.tracks) {
      const isPresent = present.some(([first, last]) => first <= now + LEAD && now <= last + 2 * LEAD);
      rows.get(id).classList.toggle("present", isPresent);
      rows.get(id).classList.toggle("selected", id === selected);
    }
  }
  function seek(time, id = selected) {
    now = Math.min(Math.max(time, data.start), data.end);
    selected = id;
    if (video) {
      video.pause();
      video.currentTime = now - data.start + LEAD;
    }
    draw();
  }
  function follow() {
    if (isLoading || video.hidden) return;
    now = Math.min(Math.max(video.currentTime - LEAD, 0) + data.start, data.end);
    draw();
  }
  // Without range requests a browser cannot seek in a served video, but it can in its own copy.
  async function makeSeekable() {
    const {seekable} = video, canSeek = seekable.length && seekable.end(0) >= video.duration - LEAD;
    if (canSeek || !video.src.startsWith("http")) return;
    isLoading = true;
    find(".unseekable").hidden = false;
    const answer = await fetch(video.src, {cache: "no-store"}).catch(() => null);
    const copy = answer?.ok && await answer.blob().catch(() => null);
    if (!copy) return;
    video.onloadedmetadata = () => {
      isLoading = false;
      find(".unseekable").hidden = true;
      seek(now);
    };
    video.src = URL.createObjectURL(copy);
  }
  function replaceVideo(explanation) {
    if (video.hidden) return;
    video.pause();
    for (const each of [video, find(".play"), find(".enlarge")]) each.hidden = true;
    explanation.hidden = false;
  }

  const views = [new Timeline(find(".timeline"), data, seek)];
  if (find(".plan")) {
    views.push(new PlanView(find(".plan"), find("select"), data, seek));
    find("select").onchange = draw;
  }
  clip.closest("section").onclick = event => {
    const target = event.target.closest("[data-time]"), row = event.target.closest("[data-track]");
    if (!target) return;
    seek(+target.dataset.time, row ? +row.dataset.track : selected);
    find(".views").scrollIntoView({block: "nearest"});
  };
  if (video) {
    const explain = () => replaceVideo(find(".unplayable"));
    const play = () => {
      find(".play").textContent = video.paused ? "Play" : "Pause";
      follow();
      if (!video.paused) requestAnimationFrame(play);
    };
    Object.assign(video, {onerror: explain, ontimeupdate: follow, onplay: play, onloadedmetadata: makeSeekable});
    // A seek may pause the video before it has begun to play, which is no error.
    find(".play").onclick = () => video.paused ? video.play().catch(() => {}) : video.pause();
    video.onclick = () => { if (!video.controls) find(".play").click(); };
    find(".enlarge").onclick = () => video.requestFullscreen();
    video.onfullscreenchange = () => { video.controls = document.fullscreenElement === video; };
    if (video.error) explain();
    if (video.readyState) makeSeekable();
    const replaced = find(".replaced");
    if (replaced) {
      // The size of a picture beside the video is the video's checksum. The query defeats caches.
      const id = Object.assign(new Image(), {src: `${replaced.dataset.src}?${Date.now()}`});
      id.onload = () => {
        if (`${id.naturalWidth}x${id.naturalHeight}` !== replaced.dataset.size) replaceVideo(replaced);
      };
    }
  }
  if (find(".tracks")) sortable(find(".tracks"));
  addEventListener("resize", draw);
  draw();
}

document.querySelectorAll(".review").forEach(connect);
