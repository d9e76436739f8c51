// The tree of znodes. Only the open ones are read.
import { byId, counted, fill, get, keep, make } from "./dom.js";

const MOST_CHILDREN = 500;

function create(path) {
  const name = path === "/" ? path : path.slice(path.lastIndexOf("/") + 1);
  const body = make("div", "", make("pre", ""), make("div", ""), make("p", "faint"));
  const node = make("details", "", make("summary", "", name, make("span", "faint")), body);
  node.addEventListener("toggle", () => node.open && refresh(node).catch(() => {}));
  return node;
}

async function refresh(node) {
  const path = node.dataset.key;
  const znode = await get(`api/znode?path=${encodeURIComponent(path)}`);
  if (znode === null) return; // It is being read; the next round has it.
  const [data, children, more] = node.lastChild.children;
  const owner = znode.ephemeral_owner ? `, ephemeral, session ${znode.ephemeral_owner}` : "";
  fill(node.firstChild.lastChild, znode.error || `version ${znode.version}${owner}`);
  fill(data, znode.data || "");
  const paths = znode.children
    .slice(0, MOST_CHILDREN)
    .map((name) => `${path === "/" ? "" : path}/${name}`);
  const left = znode.children.length - paths.length;
  fill(more, left ? `and ${counted(left, "other")}: odradek zk ls ${path}` : "");
  await Promise.all(
    keep(children, paths, create)
      .filter((child) => child.open)
      .map(refresh),
  );
}

const [root] = keep(byId("znodes"), ["/"], create);
root.open = true;

export const refreshZnodes = () => root.open && refresh(root);
