// Shows one item. Revealing, overlays and seeking stay in the browser, so none of them waits for the server.
const MOST_JUMPS = 6, LEAD_IN_S = 0.5, SLACK_S = 0.25;
const TITLES = {
  "features": "What weighed most", "timeline": "Suspicion over time", "boxes": "Marked regions",
  "heat-map": "Edited-looking blocks", "slice": "Frames round the cut", "spectrogram": "The voice",
};

function add(parent, tag, properties = {}, style = {}) {
  const element = parent.appendChild(Object.assign(document.createElement(tag), properties));
  Object.assign(element.style, style);
  return element;
}

const share = (part, whole) => `${(100 * part) / whole}%`;
const clock = (seconds) => `${Math.floor(seconds / 60)}:${(seconds % 60).toFixed(1).padStart(4, "0")}`;

function addBoxes(layer, { marks, size }) {
  return marks.filter((mark) => mark.box).map((mark) => {
    const [left, top, right, bottom] = mark.box, [width, height] = size;
    const place = { left: share(left, width), top: share(top, height) };
    const box = add(layer, "div", { className: "box" }, { ...place, width: share(right - left, width), height: share(bottom - top, height) });
    add(box, "span", { textContent: mark.title });
    return { box, mark };
  });
}

// Video and sound come in parts of `part_s`, so that a long file plays at once.
function addTimeline(find, media, data, boxes, reveal) {
  const timeline = find(".timeline");
  let part = 0;
  const seek = (seconds, play) => {
    const wanted = Math.floor(Math.max(0, Math.min(seconds, data.duration_s - SLACK_S)) / data.part_s);
    if (wanted !== part) media.src = `${data.address}/preview?part=${(part = wanted)}`;
    media.currentTime = Math.max(0, seconds - part * data.part_s);
    if (play) media.play().catch(() => {});
  };
  media.ontimeupdate = media.onloadeddata = () => {
    const now = part * data.part_s + media.currentTime;
    find(".head").style.left = share(Math.min(now, data.duration_s), data.duration_s);
    for (const { box, mark } of boxes) {
      box.hidden = mark.start_s !== null && (now < mark.start_s - SLACK_S || now > mark.end_s + SLACK_S);
    }
  };
  media.onended = () => (part + 1) * data.part_s < data.duration_s - SLACK_S && seek((part + 1) * data.part_s, true);
  timeline.hidden = !data.marks.length && data.duration_s <= data.part_s;
  timeline.onclick = (event) => {
    const { left, width } = timeline.getBoundingClientRect();
    seek(((event.clientX - left) / width) * data.duration_s, !media.paused);
  };
  data.marks.filter((mark) => mark.start_s !== null).forEach((mark, number) => {
    const place = { left: share(mark.start_s, data.duration_s), width: share(mark.end_s - mark.start_s, data.duration_s) };
    add(timeline, "div", { className: "span", title: mark.title }, place);
    if (number >= MOST_JUMPS) return;
    const onclick = () => { reveal(true); seek(mark.start_s - (mark.end_s > mark.start_s ? 0 : LEAD_IN_S), true); };
    add(find(".bar"), "button", { className: "jump", textContent: `${mark.title} at ${clock(mark.start_s)}`, onclick });
  });
}

async function addEvidence(shelf, address) {
  const answer = await fetch(`${address}/evidence`);
  if (!answer.ok) return add(shelf, "p", { textContent: "The evidence could not be drawn." });
  for (const name of await answer.json()) {
    const title = TITLES[Object.keys(TITLES).find((start) => name.startsWith(start))] ?? name;
    const link = add(shelf, "a", { href: `${address}/evidence/${name}`, target: "_blank" });
    add(link, "img", { src: link.href, alt: "" });
    link.append(title);
  }
}

function build(viewer, data) {
  const find = (selector) => viewer.querySelector(selector);
  const frame = find(".frame"), still = data.modality === "image", hint = (key) => (data.keys ? ` (${key})` : "");
  const tag = { image: "img", video: "video", audio: "audio" }[data.modality];
  const media = add(frame, tag, { src: `${data.address}/preview`, ...(still ? { alt: "The item" } : { controls: true }) });
  const fit = (width, height) => width && frame.style.setProperty("--ratio", width / height);
  fit(...(data.size ?? []));
  media.onload = media.onloadedmetadata = () => fit(media.naturalWidth ?? media.videoWidth, media.naturalHeight ?? media.videoHeight);
  let drawn = !data.evidence, failed = false;
  media.onerror = () => { failed = true; reveal(!viewer.classList.contains("hidden")); };

  const reveal = (shown) => {
    viewer.classList.toggle("hidden", !shown);
    find(".reveal").textContent = (shown ? "Hide" : "Reveal") + hint("V");
    const covered = { img: "Blurred", video: "Blurred and muted", audio: "Muted" }[tag];
    find(".cover").textContent = failed ? "This file cannot be shown." : shown ? "" : `${covered}. Click to reveal.`;
    if (!still) media.muted = !shown;
    if (!still && !shown) media.pause();
    if (shown && !drawn) { drawn = true; addEvidence(find(".evidence"), data.address); }
  };
  const overlay = (shown) => {
    viewer.classList.toggle("bare", !shown);
    find(".overlays").textContent = (shown ? "Hide overlays" : "Show overlays") + hint("O");
  };
  const boxes = addBoxes(find(".boxes"), data);
  if (!still && data.duration_s) addTimeline(find, media, data, boxes, reveal);
  find(".overlays").hidden = !boxes.length;
  find(".overlays").onclick = () => overlay(viewer.classList.contains("bare"));
  find(".reveal").onclick = () => {
    reveal(viewer.classList.contains("hidden"));
    if (!still && !media.muted) media.play().catch(() => {});
  };
  find(".stage").onclick = () => viewer.classList.contains("hidden") && find(".reveal").click();
  overlay(true);
  return reveal;
}

export default function ({ parentElement, data }) {
  const viewer = parentElement.querySelector(".viewer");
  // Streamlit calls this again on a rerun, which must not stop what is playing.
  viewer.reveal ??= build(viewer, data);
  if (viewer.revealed !== data.revealed) viewer.reveal((viewer.revealed = data.revealed));
  if (!data.keys) return;
  const onKey = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input[type=text], textarea")) return;
    viewer.querySelector({ v: ".reveal", o: ".overlays" }[event.key.toLowerCase()] ?? "none")?.click();
  };
  document.removeEventListener("keydown", viewer.onKey);
  document.addEventListener("keydown", (viewer.onKey = onKey));
  return () => document.removeEventListener("keydown", onKey);
}
