entryfs(1)

# NAME

entryfs - mount an AI tool's store, and work with each entry as a file

# SYNOPSIS

*entryfs* _COMMAND_ [_ARGUMENT_...]

*entryfs* _STORE_ _MOUNTPOINT_ [*-f*] [*-o* _OPT_,...]

# DESCRIPTION

A _store_ holds many entries. It is a JSON or JSON Lines file, such as an MCP
server's memory or a chat export; an SQLite database of checkpoints; or the
directory of a coding agent's history. entryfs mounts it in place, also
while the program that it belongs to, its _owner_, is running. *entryfs*(5)
describes what is in the mount, and the formats.

A save that returned success is never lost. A file changes only by atomic
rename, a database only by a transaction, and what was not edited stays as it was, byte for byte. A refused
save keeps the old entry, keeps the refused text and says why.

_TARGET_ is a store or its mountpoint. Commands work whether or not the
store is mounted; if it is, the daemon does the work. Commands that only read
write nothing anywhere. Nothing needs root.

The second form is *mount* as *mount*(8) calls it.

# OPTIONS

Options may come before, between or after a command's operands, and *--* ends
them.

*-h*, *--help*
	List the commands. After a command, show its options and an example, as
	*entryfs help* _COMMAND_ does.

*-V*, *--version*
	Print the version.

*-o* format=_NAME_,id=_KEY_,collection=_POINTER_,backups=_N_
	How to open a _TARGET_ that is not mounted. See *MOUNT OPTIONS*.

*--complete* _WORD_...
	Print what the last word could become. The shells' completions use this.

# COMMANDS

## mount [STORE] MOUNTPOINT [-f] [-o OPT,...]

Mount a store, and return when the mount is ready. Without _STORE_, the default
store is mounted (see *ENVIRONMENT*). A missing store is created if its name
ends in _.json_. A dead entryfs mount on _MOUNTPOINT_ is cleared, and saves that
a crash left in the queue are committed. A store that cannot be replaced mounts
read-only, with the reason.

A missing _MOUNTPOINT_ is made, and is left at mode 000 underneath the mount.
Otherwise an absent mount would look empty, and *rsync --delete* would empty its
copy.

*-f*
	Stay in the foreground, and log to standard error. Otherwise the daemon logs
	to syslog. The log holds ids and counts, never an entry's text. SIGTERM,
	SIGINT and SIGHUP make the daemon unmount, commit and exit.

*-d*
	Like *-f*, and log every request.

*-s*
	No effect: one thread always serves the requests.

*-o* _OPT_,...
	See *MOUNT OPTIONS*. May be repeated.

## unmount MOUNTPOINT

Unmount, and wait until the store holds every save. If it cannot be
written, say why; the saves then stay queued. Also clears a mount whose daemon
has died.

*umount*(8) and *fusermount3 -u* lose nothing either, but may return before the
last commit. *entryfs sync* _STORE_ waits for it.

## sync TARGET

Wait until the store holds every save, or say why it cannot. Fails on a
mountpoint that has nothing mounted, so it can guard a backup of the mount. For a
directory store, also keep each file, so that _archive_ has what its owner deletes.

## status TARGET [--json]

Show what is queued, open for writing, held with conflict markers, in conflict
or refused, which side files look meant for the store, and why the store cannot
be read or written, if so. Exits 0 whenever it can tell.

*--json*
	Print one JSON object.

## resolve TARGET NAME --ours | --theirs

Settle the conflicts of one entry: give one side whatever both changed. Other
fields stay as they are, and both versions stay in _.history_.

*--ours*
	The save through the mount is right.

*--theirs*
	The change that it met is right: the owner's, or an earlier save.

## check TARGET [--json]

List every problem in the store, with its line and column. Exits 1 if there
is an error; warnings alone leave the status at 0.

*--json*
	Print one JSON object.

## git-setup MOUNTPOINT [URL]

Make a git repository in the mount if there is none, ignore editors' leftovers
and install a driver that merges entries by key. With a _URL_, commit the entries
and merge in those of that remote, which may be empty. Pushes nothing, and is
safe to run again. Afterwards *git diff* shows a changed message line by line.
Warns if the entries hold likely secrets.

## log TARGET [NAME] [--since TIME] [--json] [--follow]

List the changes, the newest first: a number for *undo*, the time, the program and
the entries. One program's burst of saves is one change. _NAME_ picks one entry, by
its id or its file, or one collection.

*--since* _TIME_
	Only from then on. _TIME_ is like "10 minutes ago", "2h", "14:30", "yesterday
	18:00", "2026-12-25T10:15:00Z" or a stamp from _.history_. Without a zone, a
	date or a time of day is local.

*--json*
	Print an array of objects with _change_, _time_, _program_, _source_, _entries_,
	_created_, _edited_, _deleted_ and _renamed_.

*--follow*
	Print changes as they happen, under *--json* as one object a line, until a
	signal, a closed pipe or the unmount. A long change comes in several parts.

## undo TARGET [CHANGE] [--dry-run]

Take back one change, by default the last. Later edits to the same entries stay.
What cannot be taken back is listed as KEPT, with exit status 1. An undo is a change
too, so a second one takes it back.

*--dry-run*
	Report, and change nothing.

## backup TARGET [--name NAME]

Take a snapshot and print its name.

*--name* _NAME_
	Name the snapshot. A named one is never pruned.

## diff TARGET [SNAPSHOT]

List the entries that were added, changed or removed since a snapshot, with the
changed fields. _SNAPSHOT_ is a name in _.backups_, by default the newest.

## restore TARGET [SNAPSHOT] [--at TIME] [--dry-run]

Replace the store with a snapshot, after taking another one: a JSON store byte for
byte, a database or a directory entry by entry. What this replaces or removes goes to _.history_ and _.trash_.

*--at* _TIME_
	In place of a snapshot: put every entry back as it was at that moment, or change
	nothing and say why that cannot be done. _TIME_ is as for *log*.

*--dry-run*
	With *--at*: report, and change nothing.

## recover STORE [--dry-run]

Rebuild a JSON store that is cut off, damaged or gone. Keeps every whole entry, fills
the gaps from the queue and the snapshots, and says where each entry came from.
The damaged file is kept. A store that is whole is left alone.

*--dry-run*
	Report, and change nothing.

## vacuum TARGET [--backups]

Empty _.trash_, _.history_ and the log, clear the conflicts and give the space back. This
cannot be undone.

*--backups*
	Remove the snapshots too, named ones included, and the attachments that no
	entry names.

## scan TARGET [--json]

Look for well-known kinds of token, private keys and passwords in URLs: in the
entries, _.trash_, _.history_, _.rejected_, the snapshots and _.attachments_.
Print each one masked, with its places. Exits 1 if there is any.

*--json*
	Print one JSON object.

## purge TARGET [--found | --forget] [--dry-run]

Read a secret from standard input, and replace it with [REDACTED], in any JSON
spelling, in the store, the snapshots, earlier versions and refused text. Takes
no snapshot, and cannot be undone. Lists what it cannot clean, such as git
history and side files, and exits 1 if it saw the secret there. Keeps a salted
hash of the secret, so that imports replace it too.

*--found*
	Read no secret, and erase each that *scan* finds.

*--forget*
	Only drop that hash, so that imports keep this text.

*--dry-run*
	Say where the secret occurs, and change nothing.

## search TARGET [QUERY...] [--also TARGET]... [--limit N] [--offset N] [--json | --paths | --markdown]

List the entries that match, newest first. Exits 1 if none does. See *QUERIES*.

*--also* _TARGET_
	Search this store too, and name each hit's target. May be repeated.

*--limit* _N_
	Print at most _N_ entries.

*--offset* _N_
	Skip the first _N_.

*--json*
	Print an array with each entry's id, collection, name, title and time.

*--paths*
	Print each entry's file, for *xargs*(1).

*--markdown*
	Print each entry's page in _.markdown_.

## show TARGET ID [--full]

Print an entry as readable Markdown. _ID_ is an id, the start of one,
_COLLECTION_/_ID_, or a file or link in the mount.

*--full*
	Add tool calls, reasoning, other branches, and any other text that *search*
	can find.

## stats TARGET [--json]

Print each collection's count, size and dates, then tokens, anchors, sessions,
the commonest tags, the largest entries, the snapshots and the trash.

*--json*
	Print the figures as JSON.

## compact TARGET [--keep-recent N] [--keep-tag TAG]... [--session ID] [--dry-run]

Move the checkpoints that no rule keeps to _.trash_, after a snapshot. Needs at
least one rule.

*--keep-recent* _N_
	Keep the _N_ highest sequence numbers of each session, or the _N_ newest
	checkpoints of each LangGraph thread and namespace.

*--keep-tag* _TAG_
	Keep checkpoints with this tag. May be repeated.

*--session* _ID_
	Leave the other sessions alone.

*--dry-run*
	List what would go, and change nothing.

## export TARGET [--session ID] [--strip-env] [QUERY...]

Write a store of the same format to standard output, with the entries that match
_QUERY_, or with all.

*--session* _ID_
	Write that session's checkpoints as forge's export document instead. A LangGraph
	thread keeps its own format.

*--strip-env*
	Empty each checkpoint's environment variables, which may hold secrets.

## import TARGET FILE... [--replace] [--dry-run] [--json]

Merge each _FILE_ into the store, all or nothing, after a snapshot. A _FILE_ is a
store, an export (also a zip, a directory or a shard), a SQLite database, a
single entry, or *-* for standard input. Entries match by id: the newer one
wins, and is merged with your edits. Where both changed the same field, yours
stands and the conflict is named. Deleted ids stay deleted, and purged text
stays replaced. A missing store is created. A zip's images and other files are
kept in _.attachments_: each of at most 256 MiB, and 1 GiB of new ones in one
import.

*--replace*
	Let the incoming entry win whole, even if it is not newer.

*--dry-run*
	Check and count, and change nothing.

*--json*
	Print the counts and the conflicts as one JSON object.

## rotate TARGET [--size 10M] [--dry-run]

Move a JSON store's oldest entries into an archive beside it, until the store is
under the size. The archive is a store of the same format: mount it, or import
it to undo the move. The owner stops seeing those entries.

*--size* _SIZE_
	In bytes, or with K, M or G.

*--dry-run*
	Say what would move, and change nothing.

# MOUNT OPTIONS

*ro*
	Mount read-only, and write nothing anywhere. A store can have any number of
	such mounts beside its one writable mount.

*sync*
	Every save waits until the store has it. Without this, a save to a
	store of more than 1 MiB returns once it is durable in the queue.

*format=*_NAME_
	Do not detect the format, now or later. *entryfs*(5) lists the names.

*id=*_KEY_
	The key that names the entries of a *json* or *jsonl* store.

*collection=*_POINTER_
	Show only the array or the object of entries that this JSON Pointer
	(RFC 6901) leads to, as in _/data/items_. It is remembered.

*numbered*
	Name the entries without ids of a *json* or *jsonl* store so that they
	sort in the store's order, and put a new file where its name sorts. rsync
	and git then keep the order. It is remembered.

*nonumbered*
	Stop doing so. The entries keep the names that they have.

*backups=*_N_
	Keep the newest _N_ automatic snapshots. The default is 10.

*nomerge*
	Do not merge concurrent changes to one entry: one version stands whole.

*show_hidden*
	List _.backups_ and the other dot directories in the mount's root.
	*show_hidden=help,markdown* lists only those named. The names go on up to the
	next option, also in _/etc/fstab_.

*allow_other*
	Let other users in, as far as the modes allow. Users other than root need
	*user_allow_other* in _/etc/fuse.conf_ for this.

*allow_root*
	Likewise, for root alone.

*auto_unmount*
	Take the mount away if the daemon is killed.

*noexec*
	Run no side file as a program, not even a git hook.

*nosymfollow*
	Follow no symbolic link in the mount. For root only.

*context=*_LABEL_
	The SELinux label of every file. Like *fscontext*, *defcontext* and
	*rootcontext*, it is dropped where SELinux is off.

*debug*
	The same as *-d*.

*rw*, *async* and *exec* undo their opposites. *noatime* is passed on to the kernel.
The options of *fstab*(5), such as
*noauto*, *user*, *nofail*, *relatime* and *x-systemd.automount*, are ignored. A
mount is always *nodev* and *nosuid*, and cannot be remounted.

# QUERIES

An entry matches if every clause holds. Case does not count. A leading *-*
negates a clause, and in a filter _a_,_b_ means either. The arguments are joined
into one query, so a phrase needs quotes that the shell passes on.

_word_, "_two words_"
	The entry has this text.

*any:*_a_,_b_, *word:*_WORD_
	It has either text, or has this as a whole word.

*role:*_SPEAKER_
	It has a turn of *user*, *assistant*, *system* or *tool*, and the query's words
	count only in such turns. Negated, they count in everyone else's.

*title:*_TEXT_, *tag:*_TAG_, *session:*_ID_, *project:*_PATH_, *in:*_COLLECTION_
	It has this in its title, has this tag, or belongs there.

*after:*_TIME_, *before:*_TIME_
	It was made from, or before, the start of _TIME_: 2026, 2026-05, 2026-05-01
	or 2026-05-01T10:15, in UTC.

*context:*, *state:*, *anchor:*, *type:*, *insight:*, *level:*, *pattern:*, *source:*
	It has this CHOFF marker.

# EXIT STATUS

*0*
	Success.

*1*
	Failure; also an error found by *check*, no match for *search* or *export*, no
	single match for *show*, a likely secret found by *scan*, a copy that *purge*
	cannot clean, or a LangGraph thread that *compact* must leave whole.

*2*
	An error in the command line.

Results go to standard output. Errors go to standard error, as

	entryfs: _FILE_:_LINE_:_COLUMN_: _cause_; _what to do_

# ENVIRONMENT

*ENTRYFS_STORE*
	The default store. Without it, that is _entryfs/store.json_ in
	*XDG_DATA_HOME*, or else in _~/.local/share_.

*NO_COLOR*
	If set and not empty, nothing is coloured.

*NOTIFY_SOCKET*
	Where *mount -f* tells systemd that the mount is ready.

# FILES

_STORE.entryfs/_
	The queue, the trash, the history, snapshots and side files. See
	*entryfs*(5).

_~/.config/entryfs/NAME.conf_
	*STORE*, *MOUNTPOINT* and *OPTIONS* for the user unit _entryfs@NAME.service_.

# EXAMPLES

Mount a store, add a note and find it:

```
entryfs mount ~/memory.json ~/memory
echo '{"title":"milk"}' > ~/memory/notes/shop.json
entryfs search ~/memory milk
entryfs unmount ~/memory
```

Mount _~/memory.json_ on _~/memory_ at every login:

```
systemctl --user enable --now entryfs@memory
```

A line for _/etc/fstab_, after which the store's user can run *mount /mnt/memory*:

```
/srv/memory.json  /mnt/memory  fuse.entryfs  noauto,user  0  0
```

# SEE ALSO

*entryfs*(5), *fusermount3*(1), *mount.fuse3*(8), *fstab*(5)

The longer manual is in _share/doc/entryfs_, under the installation's prefix.
