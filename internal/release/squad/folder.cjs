// An MCP server on standard input and output that lists, reads and writes the text files below one folder.
const fs = require("fs"), path = require("path");
const folder = path.join(require("os").homedir(), process.argv[1]);
const limit = 1 << 20;

// locate refuses every link, since a teammate with a shell could point one anywhere.
function locate(name) {
  let at = folder;
  for (const part of String(name ?? "").split("/")) {
    at = path.join(at, part);
    if (part === ".." || part === "~" || fs.lstatSync(at, {throwIfNoEntry: false})?.isSymbolicLink()) {
      throw new Error("give a path below the shared folder, such as notes/a.md, that leads through no link");
    }
  }
  return at;
}

const tools = {
  list: ["List one folder of the squad's shared folder. Its top is '.'.", ["path"], (args) =>
    fs.readdirSync(locate(args.path), {withFileTypes: true}).map((e) => e.name + (e.isDirectory() ? "/" : "")).join("\n") || "(empty)"],
  read: ["Read a text file of the squad's shared folder.", ["path"], (args) => {
    const file = locate(args.path), info = fs.statSync(file);
    if (!info.isFile() || info.size > limit) throw new Error("this is not a file of at most 1 MiB");
    return fs.readFileSync(file, "utf8");
  }],
  write: ["Create or replace a text file in the squad's shared folder.", ["path", "content"], (args) => {
    const file = locate(args.path), draft = file + "." + process.pid + ".new";
    if (typeof args.content !== "string" || Buffer.byteLength(args.content) > limit) throw new Error("content must be text of at most 1 MiB");
    if (fs.statSync(file, {throwIfNoEntry: false})?.isDirectory()) throw new Error("this is a folder");
    fs.mkdirSync(path.dirname(file), {recursive: true});
    fs.writeFileSync(draft, args.content, {flag: "wx"});
    fs.renameSync(draft, file);
    return "Written.";
  }],
};

const methods = {
  initialize: (params) => ({protocolVersion: params.protocolVersion, capabilities: {tools: {}}, serverInfo: {name: "shared", version: "1"}}),
  ping: () => ({}),
  "tools/list": () => ({tools: Object.entries(tools).map(([name, [description, required]]) => ({
    name, description, inputSchema: {type: "object", required, properties: Object.fromEntries(required.map((key) => [key, {type: "string"}]))},
  }))}),
  "tools/call": (params) => {
    try {
      return {content: [{type: "text", text: tools[params.name][2](params.arguments ?? {})}]};
    } catch (error) {
      return {isError: true, content: [{type: "text", text: error.message}]};
    }
  },
};

fs.mkdirSync(folder, {recursive: true});
require("readline").createInterface({input: process.stdin}).on("line", (line) => {
  const {id, method, params} = JSON.parse(line);
  if (id === undefined) return;
  const answer = methods[method] ? {result: methods[method](params)} : {error: {code: -32601, message: "unknown method"}};
  console.log(JSON.stringify({jsonrpc: "2.0", id, ...answer}));
});
