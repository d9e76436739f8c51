// The map of partitions by broker. Only the rows in view exist, so its size does not matter.
import { byId, counted, fill, make } from "./dom.js";

const ROW_HEIGHT = 26;
const ROWS_DRAWN = 24;
const TONES = {
  healthy: "faint",
  "under-replicated": "warning",
  "below-minimum": "bad",
  offline: "bad",
};

let brokers = [];
let partitions = [];
let shown = [];

function cell(className, ...children) {
  const element = make("span", className, ...children);
  element.setAttribute("role", "cell");
  return element;
}

function standing(partition, broker) {
  if (broker.state === "down") return "down";
  if (partition.leader === broker.broker) return "leader";
  return partition.isr.includes(broker.broker) ? "in-sync" : "behind";
}

function replica(partition, broker) {
  if (!partition.replicas.includes(broker.broker)) return cell("cell");
  const mark = make("i", `mark ${standing(partition, broker)}`);
  mark.setAttribute("role", "img");
  mark.title = `Broker ${broker.broker}: ${standing(partition, broker)}`;
  return cell("cell", mark);
}

function row(partition) {
  const name = cell("name", partition.topic);
  name.title = partition.topic;
  const element = make(
    "div",
    "row",
    name,
    cell("index", partition.partition),
    ...brokers.map((broker) => replica(partition, broker)),
    cell("epoch faint", partition.epoch === null ? "" : partition.epoch),
    cell(`health ${TONES[partition.health]}`, partition.health),
  );
  element.setAttribute("role", "row");
  return element;
}

function draw() {
  const rows = byId("map-rows");
  const first = Math.max(
    0,
    Math.min(Math.floor(byId("map").scrollTop / ROW_HEIGHT), shown.length - ROWS_DRAWN),
  );
  rows.style.height = `${shown.length * ROW_HEIGHT}px`;
  rows.style.paddingTop = `${first * ROW_HEIGHT}px`;
  fill(rows, ...shown.slice(first, first + ROWS_DRAWN).map(row));
}

function select() {
  const word = byId("filter").value.trim().toLowerCase();
  const onlyAiling = byId("only-ailing").checked;
  shown = partitions.filter(
    (each) => each.topic.toLowerCase().includes(word) && !(onlyAiling && each.health === "healthy"),
  );
  const all = counted(partitions.length, "partition");
  fill(
    byId("shown"),
    shown.length === partitions.length ? all : `${shown.length.toLocaleString("en")} of ${all}`,
  );
  draw();
}

export function showMap(newBrokers, newPartitions) {
  brokers = newBrokers;
  const internal = (each) => each.topic.startsWith("__");
  partitions = [
    ...newPartitions.filter((each) => !internal(each)),
    ...newPartitions.filter(internal),
  ];
  const ids = brokers.map((broker) => cell("cell", broker.broker));
  fill(
    byId("map-head"),
    cell("name", "Topic"),
    cell("index", "No."),
    ...ids,
    cell("epoch", "Epoch"),
    cell("health", "Health"),
  );
  select();
}

byId("map").addEventListener("scroll", draw);
byId("filter").addEventListener("input", select);
byId("only-ailing").addEventListener("change", select);
