import { byId, counted, fill, get, keep, make } from "./dom.js";
import { showMap } from "./map.js";
import { refreshZnodes } from "./znodes.js";

const POLL_MS = 400;
const MOST_GROUP_ROWS = 200;

let version = "";

function showVerdict(text, tone, stale) {
  byId("verdict").className = tone;
  fill(byId("verdict"), text);
  document.querySelector("main").classList.toggle("stale", stale);
  document.title = `${text} · Odradek`;
}

function toneOf(status) {
  if (status.healthy) return "good";
  return status.offline || status.below_minimum ? "bad" : "warning";
}

function figure(title, value, tone = "") {
  const text = value === null ? "unknown" : value.toLocaleString("en");
  return make("div", "", make("dt", "", title), make("dd", value ? tone : "", text));
}

function showFigures(status) {
  const up = status.brokers.filter((broker) => broker.state !== "down").length;
  const controller = status.controller === null ? "none" : `broker ${status.controller}`;
  fill(
    byId("figures"),
    figure("Brokers up", `${up} of ${status.brokers.length}`),
    figure(`Controller, epoch ${status.controller_epoch || 0}`, controller),
    figure("Partitions", status.partitions),
    figure("Offline", status.offline, "bad"),
    figure("Under-replicated", status.under_replicated, "warning"),
    figure("Below min. ISR", status.below_minimum, "bad"),
  );
}

function brokerCard(broker) {
  const tag = broker.state === "up" ? "" : make("span", "tag", broker.state);
  const place = [
    (broker.address || "").replaceAll(",", ", "),
    broker.rack && `rack ${broker.rack}`,
    broker.runs === "kafka" && "runs Apache Kafka",
  ].filter(Boolean);
  return make(
    "li",
    broker.state,
    make("p", "", make("strong", "", `Broker ${broker.broker}`), tag),
    make(
      "p",
      "",
      `Leads ${broker.leads.toLocaleString("en")} of its ${counted(broker.replicas, "replica")}`,
    ),
    make("p", "faint", place.join(" · ")),
  );
}

function eventItem(event) {
  const when = new Date(event.time_ms).toLocaleTimeString("en-GB", {
    hour: "2-digit",
    minute: "2-digit",
    second: "2-digit",
    fractionalSecondDigits: 3,
  });
  const item = make(
    "li",
    event.event,
    make("time", "", when),
    make("span", event.tone, event.text),
  );
  item.title = event.znode || "";
  return item;
}

function groupLine(row) {
  const lag = row.lag === null ? "unknown" : row.lag.toLocaleString("en");
  return make(
    "p",
    "",
    `${row.topic}-${row.partition}: lag ${lag} `,
    make("span", "faint", row.client || ""),
  );
}

function showGroups(groups) {
  const create = () => make("details", "", make("summary", ""), make("div", ""));
  keep(
    byId("groups"),
    groups.map((group) => group.group),
    create,
  ).forEach((element, i) => {
    const group = groups[i];
    const facts = `${group.state}, ${counted(group.members, "member")}`;
    fill(
      element.firstChild,
      `${group.group}: lag ${group.lag.toLocaleString("en")}`,
      make("span", "faint", facts),
    );
    const worst = element.open ? group.partitions.sort((a, b) => b.lag - a.lag) : [];
    fill(element.lastChild, ...worst.slice(0, MOST_GROUP_ROWS).map(groupLine));
  });
}

function showCluster(state) {
  const { status } = state;
  version = state.version;
  status.brokers.sort((a, b) => a.broker - b.broker);
  if (state.connected) showVerdict(status.problem || "Healthy", toneOf(status), false);
  else showVerdict("ZooKeeper is out of reach; this may be out of date.", "bad", true);
  fill(byId("cluster"), `${state.zookeeper} · cluster ${status.cluster_id}`);
  showFigures(status);
  fill(byId("brokers"), ...status.brokers.map(brokerCard));
  fill(byId("timeline"), ...state.events.reverse().map(eventItem));
  showMap(status.brokers, state.partitions);
}

async function refreshCluster() {
  const state = await get(`api/cluster?version=${version}`);
  if (state !== null) showCluster(state);
}

async function refreshGroups() {
  const groups = await get("api/groups");
  byId("groups").dataset.empty = groups === null ? "Unknown until a broker answers." : "None.";
  showGroups(groups || []);
}

async function poll(refresh) {
  try {
    if (!document.hidden) await refresh();
  } catch (error) {
    version = "";
    showVerdict("odradek ui does not answer; this may be out of date.", "bad", true);
  }
  setTimeout(poll, POLL_MS, refresh);
}

[refreshCluster, refreshGroups, refreshZnodes].forEach(poll);
