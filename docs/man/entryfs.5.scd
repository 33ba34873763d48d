entryfs(5)

# NAME

entryfs - the tree of a mounted store, its formats and its state

# DESCRIPTION

*entryfs*(1) mounts a _store_ as the filesystem type *fuse.entryfs*. The store is a
JSON or JSON Lines file, an SQLite database or a directory. Each list of entries
in it, a _collection_, is a directory, and each entry is a file in that. The
program that the store belongs to is its _owner_.

# THE TREE

_COLLECTION/ID.json_
	An entry. Directly inside a collection, every regular file named _\*.json_ is
	one, unless its name starts with a dot or is one of git mergetool's.

Anything else
	A _side file_, such as _.git_ or an editor's swap file. It is an ordinary file,
	kept beside the store and never in it.

The _dot directories_ below open by name, but the root does not list them, so that
*rsync --delete*, *git add -A*, *tar* and *grep -r* never meet them.
*-o show_hidden* lists them. A _STAMP_ is a time in UTC, such as 2026-12-25-101500.
Further ones in the same second end in n0002, n0003 and so on, so names sort by time.

_.help/README.md_, _.help/COLLECTION.schema.json_
	A description of this mount, with an example for each collection, and a JSON
	Schema of what a save in each must hold.

_.backups/NAME/COLLECTION/ID.json_
	Each snapshot, as a read-only tree.

_.trash/COLLECTION/ID.json_
	Deleted entries. Copy or move one back, and it returns to its old position.

_.history/COLLECTION/ID/STAMP.json_
	Earlier versions of an entry, also those that the owner replaced.

_.rejected/STAMP-ID.json_, _.rejected/STAMP-ID.why_
	Refused text, and the reason. Here the first _STAMP_ of a second ends in n0001.
	_latest.why_, which is not listed, is the last reason.

_.search/QUERY/_
	A link to each entry that matches. *entryfs*(1) describes queries.

_.by/date/MONTH/_, _.by/tag/TAG/_, _.by/session/ID/_, _.by/project/PATH/_
	Links with readable names.

_.text/COLLECTION/ID.md_
	A read-only transcript.

_.attachments/HASH.png_
	The images and files of imported exports, read-only. Pages link to them.

_.markdown/COLLECTION/DATE Title.md_
	The entry as a Markdown _page_: YAML front matter, and then a note's body or a
	heading for each turn. Saving it patches the entry, a new file is a new entry,
	*mv* retitles and *rm* deletes. A refused page is in _.rejected/STAMP-ID.md_.
	_markdown.md_, in _share/doc/entryfs_, has the syntax.

If a side file from an earlier release has the name of a dot directory, it keeps
that name. The directory is missing until you rename the file and mount again.

# ENTRIES

An entry reads as JSON with an indent of two spaces. Keys keep their order, and
numbers their spelling. A saved file reads back exactly as it was saved, also
after a remount, until the entry changes in the store; the store gets the same
tokens in its own layout. The exception is that entryfs adds the required fields
that it can supply, such as the id and the time, and refreshes derived ones.

An entry's mode, user, group, modification time and inode number survive a
remount. A reader gets one whole version, and an open file keeps the version it
had.

## Names

The file's name is the id and _.json_. A slash, a percent sign, control
characters and a leading dot are percent-encoded. Entries with an empty, long or
duplicate id, or with none, get a unique and stable name.

Text without an id takes it from the name. So does text with the id of another
entry, which makes *cp* a copy. Any other id that differs from the name is
refused. *mv* changes the id and keeps the position. *rm* moves the entry to
_.trash_.

## Saving

Writes go to a private draft. *close*(2), *fsync*(2) or *rename*(2) validates it,
and returns once it is durable in the queue. The store follows, by an atomic rename
or a transaction. The save waits for that under *-o sync*, and for up to 2 s if the
store has at most 1 MiB. *fsync*(2) on a directory waits until the store holds
everything.

A save that is not valid JSON, or that the owner could not load, fails with
*EBADMSG* ("Bad message"), and the entry stays as it was. Shell builtins and git
ignore errors from *close*(2), so text of theirs that is merely cut short is
refused silently. Every refusal is therefore also in _.rejected_, the log and
*entryfs status*.

Text with git's conflict markers is _held_: the file shows it, and the store keeps
the last valid version.

## The owner

The owner's changes show in the mount promptly, and queued saves are merged
with them, field by field. What they replace or remove goes to _.history_ or
_.trash_. While the store file does not parse, is gone or is open for writing, the
mount shows the last good state and queues saves.

An owner that has not read the store since a commit does not undo it: its write is
merged with the save. Likewise a save is merged with whatever changed since its
writer read the file. Where both changed the same thing the save wins, and it is a
_conflict_. *entryfs status* names the other version, and *entryfs resolve* settles it.

# FORMATS

The format is told from the content. *-o format=*_NAME_ overrides that.

*entryfs*
	entryfs's own, which a new store gets: _conversations_, _checkpoints_ and _notes_.

*choff*
	The CHOFF memory server: _conversations_.

*forge*
	A forge-reasoning session export, or its SQLite database: _checkpoints_.

*langgraph*
	The SQLite database of LangGraph's saver, from Python or JavaScript: _checkpoints_.
	See _databases.md_.

*jotter*
	The Jotter MCP server: _notes_.

*mcp-memory*
	The MCP knowledge graph server, in JSON Lines: _entities_ and _relations_.

*chatgpt*, *claude*, *open-webui*, *librechat*, *deepseek*, *grok*, *gemini-takeout*
	Chat exports: _conversations_. Any chat may be given a top-level "tags".

*json*
	Any other JSON: a directory for each array of objects, or _entries_.
	If no outermost array has entries, collections are looked for at any depth.
	An object of objects is one too, with its keys as the ids.

*jsonl*
	Any other JSON Lines: _entries_.

*claude-code*, *codex*, *gemini-cli*, *pi*
	A coding agent's history, which is a directory with a file for each conversation:
	_conversations_, and _archive_ with those that the agent has deleted. Gemini CLI
	also has _checkpoints_. See _histories.md_.

*directory*
	Any other directory of JSON or JSON Lines files, shown in the same way. It is
	never chosen without *-o format=directory*.

_formats.md_, in _share/doc/entryfs_, has each format's fields and rules.

# FILES

_STORE_
	Holds every entry whenever the queue is empty, so *cp* can take it anywhere.

_STORE.entryfs/_
	The state, made at the first writable use, beside the file that _STORE_
	resolves to. Only its user can enter it, and git ignores it.

_STORE.entryfs/state.db_
	SQLite: the queue, earlier and deleted versions, refused text, attributes and
	exact saved text. One that a later release wrote is refused, and left alone.

_STORE.entryfs/backups/NAME.json_
	Snapshots: plain copies of the store, usable without entryfs. That of a database
	is _NAME.db_. That of a directory is a list, _NAME.jsonl_, of hard links in
	_STORE.entryfs/snapshots/_.

_STORE.entryfs/kept/_, _STORE.entryfs/archive/_
	For a directory: a hard link to each file, and the files that the owner has
	deleted.

_STORE.entryfs/attachments/_
	The files of _.attachments_. No snapshot or export holds them.

_STORE.entryfs/files/_
	Side files.

_STORE.entryfs/lock_, _STORE.entryfs/control_
	The lock of the one entryfs process that commits, and the socket through
	which commands reach it.

_STORE.lock_
	The lock that entryfs shares with a JSON store's owner. It holds a process id, and is
	taken only around the rename.

_STORE.entryfs-tmp0_, _STORE.entryfs-tmp1_
	The next version of a JSON store while it is written, and the outgoing one. Do
	not delete one after a crash: the next mount reads it first.

# RETENTION

A snapshot is taken before the first change of each mount and of each day,
before *restore*, *import*, *compact* and *rotate*, and by *backup*. Kept are the newest
10 (*-o backups=*_N_), the first of each of the last 10 days that have one, and all
named ones.

_.trash_ keeps entries until *entryfs vacuum*. _.history_ keeps 20 versions of an
entry, those in conflict, and up to 256 MiB of others from the last day.
_.rejected_ keeps 100 texts.

# LIMITS

A JSON store has at most 4 GiB, or 256 MiB if its collections are keyed or nested.
From 250 MB on, a writable mount keeps a nameless copy of it on the same disk,
and not in memory, if there is room for three such copies.
An entry has at most 256 MiB, and nests at most 512 levels deep.
Entries have no hard links and no extended attributes.

# SEE ALSO

*entryfs*(1), *fuse*(4), *mount.fuse3*(8)
