// The text files of a folder. The comments in wit/ say what each call must do.
import { scan } from "memcastle:mining/filed@1.1.0";
import { hashSpan, listFolder, readTexts } from "memcastle:mining/files@1.1.0";
import type * as wit from "memcastle:mining/types@1.1.0";
import { holdsSecrets, NOT_WORTH_MINING } from "./skipping";

type Entry = [path: string, kind: string, size: number, modified: number, changed: number];
type Filed = [id: string, revision: string, state: string];

const extra = "";
const CURSOR = JSON.stringify({ for: "my-source" }); // What is filed says where to go on.

function fail(tag: "invalid-input" | "invalid-cursor", message: string, help = ""): never {
  throw { tag, val: { message, help, extra } };
}

function* rows<Row>(ask: (after?: string) => { entries: string; next?: string }): Generator<Row> {
  for (let page = ask(); ; page = ask(page.next)) {
    yield* JSON.parse(page.entries);
    if (page.next === undefined) return;
  }
}

/** What is left of this run. An instance lasts for one run, so it can be kept between pages. */
let due: Entry[] | undefined;
const stamp = ([, , ...facts]: Entry) => facts.join(" ");

function compare(root: string, full: boolean, page: wit.Page): Entry[] {
  const prefix = root.endsWith("/") ? root : `${root}/`;
  const filed = new Map([...rows<Filed>((after) => scan(prefix, after))].map(([id, , state]) => [id, state]));
  const listing = { root, ignore: NOT_WORTH_MINING, ignoreFiles: [".gitignore", ".memcastleignore"], extra };
  const changed: Entry[] = [];
  for (const entry of rows<Entry>((after) => listFolder({ ...listing, after }))) {
    const [path, kind] = entry;
    const reason = kind === "file" && holdsSecrets(path) ? "secrets file" : kind;
    if (reason !== "file") page.skipped.push({ item: path, reason, detail: "", count: 1, extra });
    else if (!full && filed.get(path) === stamp(entry)) page.unchanged += 1;
    else changed.push(entry);
    // What lies in a folder that was not entered is unknown, not gone.
    const known = path.endsWith("/") ? [...filed.keys()].filter((id) => id.startsWith(path)) : [path];
    known.forEach((id) => filed.delete(id));
  }
  page.removed = [...filed.keys()].map((id) => ({ id, reason: "deleted", extra }));
  return changed;
}

export const miner = {
  identify({ locator, options, machine }: wit.Request): wit.Identity {
    if (options.length) fail("invalid-input", `there is no option ${options[0][0]}`);
    if (!locator) fail("invalid-input", "no folder was named", "Run `memcastle mine my-source FOLDER`.");
    due = undefined;
    return { locator, collection: machine, wing: "my-source", room: "notes", covers: [locator], extra };
  },

  acquire({ identity, cursor, full, maxDocuments, maxBytes }: wit.PageRequest): wit.Page {
    if (cursor !== undefined && cursor !== CURSOR) fail("invalid-cursor", "the cursor is not ours");
    const lists = { documents: [], removed: [], skipped: [], positions: [] };
    const page: wit.Page = { ...lists, unchanged: 0, filtered: 0, cursor: CURSOR, done: false, extra };
    due ??= compare(identity.locator, full, page);
    for (let bytes = 0; due.length && page.documents.length < maxDocuments && bytes < maxBytes; ) {
      const entry = due.shift()!;
      const [path, , size, modified] = entry;
      const [read] = readTexts([path]);
      if (read.tag === "err") {
        page.skipped.push({ item: path, reason: read.val.kind, detail: read.val.message, count: 1, extra });
        continue;
      }
      const revision = hashSpan({ path, offset: BigInt(0), length: BigInt(size), extra }).sha256;
      const metadata = JSON.stringify({ modified: new Date(modified / 1000) });
      page.documents.push({ id: path, revision, body: read.val.text, metadata, state: stamp(entry), extra });
      bytes += size;
    }
    return { ...page, done: due.length === 0 };
  },

  normalize(documents: wit.RawDocument[]): wit.Normalized[] {
    return documents.map(({ id, body, metadata }) => ({
      tag: "document",
      val: {
        text: body,
        boundaries: new Uint32Array(), // Offsets count UTF-8 bytes, not JavaScript's characters.
        title: id.split("/").pop(),
        kind: "file",
        uri: id,
        tags: [],
        metadata: "",
        occurredAt: JSON.parse(metadata).modified,
        links: [],
        superseded: false,
        extra,
      },
    }));
  },

  chunk(documents: wit.Uncut[]): (Uint32Array | undefined)[] {
    return documents.map(() => undefined); // The host chooses.
  },
};
