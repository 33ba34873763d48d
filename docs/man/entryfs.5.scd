entryfs(5)

# NAME

entryfs - the tree of a mounted store, its formats and its state

# DESCRIPTION

*entryfs*(1) mounts a _store_ as the filesystem type *fuse.entryfs*. Each list of
entries in the store, a _collection_, is a directory, and each entry is a JSON file in
it. The program that the store belongs to is its _owner_.

This page lists the paths. The guides that it names are in _share/doc/entryfs_, under
the installation's prefix.

# THE TREE

_COLLECTION/ID.json_
	An entry, as JSON with an indent of two spaces. Keys keep their order, and
	numbers their spelling. Write the file to change the entry, *mv* it to change
	the id, and *rm* it to delete the entry. A save that the owner could not load
	fails with *EBADMSG* ("Bad message"), and the entry stays as it was. See
	_editing.md_.

Anything else
	A _side file_, such as _.git_ or an editor's swap file. It is an ordinary file,
	kept beside the store and never in it.

The _dot directories_ below open by name, but the root does not list them. Otherwise
*rsync --delete*, *git add -A*, *tar* and *grep -r* would copy every snapshot, or try to
delete it. *-o show_hidden* lists them.

A _STAMP_ is a time in UTC, such as 2026-12-25-101500. Further ones in the same second
end in n0002, n0003 and so on, so names sort by time.

_.help/README.md_, _.help/COLLECTION.schema.json_
	A description of this mount, and a JSON Schema for each collection.

_.backups/NAME/COLLECTION/ID.json_
	Each snapshot, as a read-only tree.

_.trash/COLLECTION/ID.json_
	Deleted entries. Copy or move one back to restore it.

_.history/COLLECTION/ID/STAMP.json_
	Earlier versions of an entry, each named by the time at which it was replaced.

_.rejected/STAMP-ID.json_, _.rejected/STAMP-ID.why_
	Refused text, and the reason. A refused page ends in _.md_. Here the first _STAMP_
	of a second ends in n0001. _latest.why_, which is not listed, is the last reason.

_.search/QUERY/_
	A link to each entry that matches. *entryfs*(1) describes queries.

_.by/date/MONTH/_, _.by/tag/TAG/_, _.by/session/ID/_, _.by/project/PATH/_
	A link to each entry of that month, tag, session or project.

_.text/COLLECTION/ID.md_
	An entry as a read-only transcript.

_.attachments/HASH.png_
	The images and files of imported exports, read-only.

_.markdown/COLLECTION/DATE Title.md_
	An entry as a Markdown _page_. Saving the page changes the entry. See _markdown.md_.

If a side file from an earlier release has the name of a dot directory, it keeps that
name, and *entryfs mount* says that the directory is missing. Rename the file, and
mount again.

# FORMATS

entryfs detects the format from the store's content, unless *-o format=*_NAME_ names
one. _formats.md_ has the rules of each.

*entryfs*
	entryfs's own, which a new store gets: _conversations_, _checkpoints_ and _notes_.

*choff*
	The CHOFF memory server: _conversations_.

*forge*
	A forge-reasoning session export, or its SQLite database: _checkpoints_.

*langgraph*
	The SQLite database of LangGraph's saver, from Python or JavaScript: _checkpoints_.

*jotter*
	The Jotter MCP server: _notes_.

*mcp-memory*
	The MCP knowledge graph server, in JSON Lines: _entities_ and _relations_.

*chatgpt*, *claude*, *open-webui*, *librechat*, *deepseek*, *grok*, *gemini-takeout*
	Chat exports: _conversations_.

*json*
	Any other JSON: a directory for each collection, or _entries_.

*jsonl*
	Any other JSON Lines: _entries_.

*claude-code*, *codex*, *gemini-cli*, *pi*
	A coding agent's history: _conversations_, and _archive_ with those that the agent
	has deleted. Gemini CLI also has _checkpoints_.

*directory*
	Any other directory of JSON or JSON Lines files. This one is never detected.

# FILES

_STORE.entryfs/_
	The store's _state_: all that entryfs keeps for it. It is made at the first
	writable use, beside the file that _STORE_ resolves to. _durability.md_ says how
	long each thing in it is kept.

_STORE.entryfs/state.db_
	An SQLite database with the queue of saves, the log of changes, earlier and
	deleted versions, refused text and the files' attributes.

_STORE.entryfs/backups/NAME.json_
	Snapshots: plain copies of the store, usable without entryfs. That of a database
	is _NAME.db_. That of a directory is a list, _NAME.jsonl_, of hard links in
	_STORE.entryfs/snapshots/_.

_STORE.entryfs/kept/_, _STORE.entryfs/archive/_
	For a directory: a hard link to each file, and the files that the owner has
	deleted.

_STORE.entryfs/attachments/_
	The files of _.attachments_.

_STORE.entryfs/files/_
	Side files.

_STORE.entryfs/lock_, _STORE.entryfs/control_
	The lock of the one entryfs process that may write the store, and the socket
	through which commands reach it.

_STORE.lock_
	The lock that entryfs shares with a JSON store's owner. It holds a process id.
	entryfs takes it only for the moment in which it replaces the store.

_STORE.entryfs-tmp0_, _STORE.entryfs-tmp1_
	The next version of a JSON store while it is written, and the outgoing one. Do
	not delete one after a crash: the next mount reads it first.

# SEE ALSO

*entryfs*(1), *fuse*(4), *mount.fuse3*(8)
