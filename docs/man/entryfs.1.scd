entryfs(1)

# NAME

entryfs - mount an AI tool's store, and work with each entry as a file

# SYNOPSIS

*entryfs* _COMMAND_ [_ARGUMENT_...]

*entryfs* _STORE_ _MOUNTPOINT_ [*-f*] [*-o* _OPT_,...]

# DESCRIPTION

A _store_ holds many entries, such as conversations or checkpoints. It is a JSON or
JSON Lines file, an SQLite database, or the directory of a coding agent's history.
entryfs mounts it in place and shows each entry as a JSON file, also while the
program that it belongs to, its _owner_, is running. *entryfs*(5) describes what is
in the mount.

A save goes first into a _queue_ on disk, and from there into the store. A _snapshot_
is a copy of the whole store, which the mount shows in _.backups_.

_TARGET_ is a store or its mountpoint. Commands work whether or not the store is
mounted. If it is, the mount's daemon does the work, and finishes a change that it
has begun even after Ctrl-C. Nothing needs root.

*import*, *compact*, *rotate* and *restore* _SNAPSHOT_ take a snapshot before they change
anything, and keep any save that arrives meanwhile. Commands that only read write
nothing anywhere, and neither does *--dry-run*.

The second form is the *mount* command, as *mount*(8) calls it.

# OPTIONS

Options may come before, between or after a command's operands, and *--* ends them.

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

Mount a store, and return when the mount is ready. Without _STORE_, mount the default
store (see *ENVIRONMENT*). A missing mountpoint is created, and so is a missing store
if its name ends in _.json_. A store that cannot be written is mounted read-only.

After a crash, this clears the dead mount and writes the queued saves to the store.

*-f*
	Stay in the foreground, and log to standard error instead of syslog. SIGTERM,
	SIGINT and SIGHUP make the daemon unmount, write out the queue and exit.

*-d*
	Like *-f*, and log every request.

*-s*
	No effect. Other FUSE filesystems take it, so entryfs accepts it.

*-o* _OPT_,...
	See *MOUNT OPTIONS*. May be repeated.

## unmount MOUNTPOINT

Unmount, and wait until the store holds every save. If the store cannot be written,
say why; the saves then stay queued. This also clears a mount whose daemon has died.
The command may be spelt *umount*.

*umount*(8) and *fusermount3 -u* lose nothing either, but they do not wait. After them,
run *entryfs sync* _STORE_ before you copy the store or unplug its disk.

## sync TARGET

Wait until the store holds every save, or say why it cannot. This fails on a
mountpoint that has nothing mounted, so it can guard a backup of the mount.

In a coding agent's history it also keeps a link to each file, so that _archive_ has
what the agent deletes later.

## status TARGET [--json]

Show what needs attention: queued and refused saves, conflicts, files that are open
for writing or have conflict markers, and other files that look meant for the store.
If the store cannot be read or written, say why. The exit status is 0 even then; use
*sync* to test for a fault.

*--json*
	Print one JSON object.

## resolve TARGET NAME --ours | --theirs

Settle the conflicts of one entry, by choosing a side for the fields that both sides
changed. Other fields stay as they are, and both versions stay in _.history_. _NAME_ is
the entry's id, file name or path. Exits 1 if the entry has no conflict.

*--ours*
	Choose the save that was made through the mount.

*--theirs*
	Choose the other change: the owner's, an import's or an earlier save.

## check TARGET [--json]

Read the store as it is on the disk, and list every problem with its line and column.
Exits 1 if there is an error, but not for warnings alone.

*--json*
	Print one JSON object.

## git-setup MOUNTPOINT [URL]

Make a git repository in the mount, and set it up to merge entries field by field.
With a _URL_, also commit the entries and merge in those of that remote. This pushes
nothing, and is safe to run again. It warns if the entries hold likely secrets.

## log TARGET [NAME] [--since TIME] [--json] [--follow]

List the changes, the newest first. Each has a number for *undo*, a time, the program
that made it, and up to ten of its entries. Saves that one program makes in quick
succession are one change. _NAME_ narrows the list to one entry, by its id or its
file, or to one collection.

*--since* _TIME_
	List only the changes from then on. See *TIMES*.

*--json*
	Print an array of objects, each with all of its entries.

*--follow*
	Print changes as they happen. With *--since*, first print those since then.

## undo TARGET [CHANGE] [--dry-run]

Take back one change from *log*, by default the last. Later edits to the same entries
stay. An entry that cannot be taken back is listed as KEPT, and the exit status is
then 1. An undo is a change too, so a second *undo* takes it back.

*--dry-run*
	List what it would do.

## backup TARGET [--name NAME]

Take a snapshot and print its name.

*--name* _NAME_
	Name the snapshot. A named one is kept until *vacuum --backups*.

## diff TARGET [SNAPSHOT]

List the entries that were added, changed or removed since a snapshot, with the
changed fields. _SNAPSHOT_ is a name in _.backups_, by default the newest.

## restore TARGET [SNAPSHOT] [--at TIME] [--dry-run]

Replace the store with a snapshot: a JSON store byte for byte, and a database or a
directory entry by entry. What this replaces or removes goes to _.history_ and _.trash_.

*--at* _TIME_
	Use no snapshot, but put every entry back as it was at that moment. If that
	cannot be done, change nothing and say why. See *TIMES*.

*--dry-run*
	With *--at*, list what it would do.

## recover STORE [--dry-run]

Rebuild a JSON store that is cut off, damaged or gone. This keeps every whole entry,
fills the gaps from the queue and the snapshots, and says where each entry came from.
The damaged file is kept. A store that is whole is left alone.

*--dry-run*
	Report, and change nothing.

## vacuum TARGET [--backups]

Empty _.trash_, _.history_ and the log of changes, drop the conflicts, and give the
space back. This cannot be undone.

*--backups*
	Also remove every snapshot, and the attachments that no entry names.

## scan TARGET [--json]

Look for likely secrets in the entries and in all their kept versions. Print each
one masked, with up to ten of its places. Exits 1 if there is any, or if something
could not be read.

*--json*
	Print one JSON object, with every place.

## purge TARGET [--found | --forget] [--dry-run]

Read a secret from standard input, and replace it with [REDACTED] in the store and in
every kept version. This cannot be undone. It lists what it cannot clean, such as
git's history, and exits 1 if it saw the secret there. It keeps a salted hash of the
secret, so that later imports replace it too.

*--found*
	Read no secret, and erase each one that *scan* finds.

*--forget*
	Only drop the secret's hash, so that imports keep this text.

*--dry-run*
	Say where the secret occurs.

## search TARGET [QUERY...] [--also TARGET]... [--limit N] [--offset N] [--json | --paths | --markdown]

List the entries that match, the newest first and the undated last, each with its
date, title, id and an excerpt. In a pipe those four are on one line, between tabs.
Exits 1 if it prints none. See *QUERIES*.

*--also* _TARGET_
	Search this store too, and say which target each match is from; in a pipe that
	is a fifth field. May be repeated. *-o* applies to the first store alone. If one
	store cannot be searched, the others still are, and the exit status is 1.

*--limit* _N_
	Print at most _N_ entries.

*--offset* _N_
	Skip the first _N_.

*--json*
	Print an array of objects.

*--paths*
	Print each entry's file. A name can hold spaces but no newline, so use
	*xargs -d '\\n'*. For a store that is not mounted the path is _COLLECTION/NAME_,
	under *--also* with _TARGET:_ in front.

*--markdown*
	Likewise, print each entry's page in _.markdown_.

## show TARGET ID [--full]

Print an entry as Markdown. _ID_ is a file's name, an id or the start of an id, tried
in that order; a path in the mount works too. If several entries fit, list up to 20
of them and exit 1.

*--full*
	Add tool calls, reasoning, other branches, and any other text that *search* can
	find.

## stats TARGET [--json]

Print each collection's count, size and dates, then the largest sessions and entries,
the commonest tags, the snapshots and the trash. A terminal also gets a chart by month.

*--json*
	Print one JSON object.

## compact TARGET [--keep-recent N] [--keep-tag TAG]... [--session ID] [--dry-run]

Move checkpoints to _.trash_, except those that *--keep-recent* or *--keep-tag* keeps.
At least one of the two is needed. Exits 1 if it must leave a LangGraph thread whole.

*--keep-recent* _N_
	Keep the _N_ highest sequence numbers of each session, or the _N_ newest
	checkpoints of each LangGraph thread and namespace.

*--keep-tag* _TAG_
	Keep checkpoints with exactly this tag. May be repeated.

*--session* _ID_
	Leave the other sessions alone.

*--dry-run*
	List what would go.

## export TARGET [--session ID] [--strip-env] [QUERY...]

Write a store of the same format to standard output, with the entries that match
_QUERY_, or with all. If nothing matches, write nothing and exit 1.

*--session* _ID_
	Write that session's checkpoints as a document that forge can import. A LangGraph
	thread keeps its own format.

*--strip-env*
	Empty each checkpoint's environment variables, which may hold secrets.

## import TARGET FILE... [--replace] [--dry-run] [--json]

Merge each _FILE_ into the store, all or nothing. A _FILE_ is a store, an export (also
a zip or a directory), a database, a single entry, or *-* for standard input. Entries
match by id. The newer one wins, but your edits stay, and so do your deletions. A
missing store is created.

*--replace*
	Let the incoming entry win whole, even if it is not newer.

*--dry-run*
	Only check and count.

*--json*
	Print the counts and the conflicts as one JSON object.

## rotate TARGET [--size 10M] [--dry-run]

Move a JSON store's oldest entries into _STEM-archive-STAMP.json_ beside it, until the
store is under the size. The owner stops seeing those entries.

*--size* _SIZE_
	In bytes, or with a unit. K, M, G, KiB, MiB and GiB count in 1024s, and kB, MB
	and GB in 1000s.

*--dry-run*
	Say what would move.

# MOUNT OPTIONS

*ro*
	Mount read-only, and write nothing anywhere. A store can have any number of
	such mounts beside its one writable mount.

*sync*
	Make every save wait until the store itself has it, and not only the queue.

*format=*_NAME_
	Use this format instead of detecting one. It is remembered. *entryfs*(5) lists
	the names, and *native* stands for *entryfs*.

*id=*_KEY_
	The key that names the entries of a *json* or *jsonl* store.

*collection=*_POINTER_
	Show only the array or the object of entries that this JSON Pointer
	(RFC 6901) leads to, as in _/data/items_. It is remembered.

*numbered*
	In a *json* or *jsonl* store, name the entries that have no id so that they sort
	in the store's order. rsync and git then keep the order. It is remembered.

*nonumbered*
	Stop doing so. The entries keep the names that they have.

*backups=*_N_
	Keep the newest _N_ automatic snapshots. The default is 10.

*nomerge*
	Do not merge concurrent changes to one entry: one version stands whole.

*show_hidden*
	List the dot directories in the mount's root. *show_hidden=help,markdown* lists
	only those named. The names go on up to the next option, also in _/etc/fstab_.

*allow_other*
	Let other users in, as far as the modes allow. Users other than root need
	*user_allow_other* in _/etc/fuse.conf_ for this.

*allow_root*
	Likewise, for root alone.

*auto_unmount*
	Take the mount away if the daemon is killed.

*noexec*
	Run no file in the mount as a program, not even a git hook.

*nosymfollow*
	Follow no symbolic link in the mount, not even those in _.search_ and _.by_. For
	root only.

*context=*_LABEL_
	The SELinux label of every file. Like *fscontext*, *defcontext* and
	*rootcontext*, it is dropped where SELinux is off.

*debug*
	The same as *-d*.

*rw*, *async* and *exec* undo their opposites, and *noatime* is passed on to the kernel.
What *mount*(8) and *fstab*(5) add is ignored: *-n*, *-v*, *defaults*, *noauto*, *user*,
*nofail*, *relatime*, *x-systemd.automount* and the like. A mount is always *nodev* and
*nosuid*, and cannot be remounted.

# QUERIES

An entry matches if every clause holds. Case does not count. A leading *-* negates a
clause, and in a filter _a_,_b_ means either. _search.md_ has the details.

_word_, "_two words_"
	The entry has this text. The shell must pass the quotes on: '"tide tables"'.

*any:*_a_,_b_, *word:*_WORD_
	It has either text, or has this as a whole word.

*role:*_SPEAKER_
	The query's words count only in what *user*, *assistant*, *system* or *tool* said.

*title:*_TEXT_, *tag:*_TAG_, *session:*_ID_, *project:*_PATH_, *in:*_COLLECTION_
	It has this in its title, has this tag, or belongs there.

*after:*_DATE_, *before:*_DATE_
	It was made from, or before, the start of 2026, 2026-05, 2026-05-01 or
	2026-05-01T10:15, in UTC.

*context:*, *state:*, *anchor:*, *type:*, *insight:*, *level:*, *pattern:*, *source:*
	It has this CHOFF marker.

# TIMES

*log --since* and *restore --at* take these forms. As in *date*(1), a date or a time of
day without a zone is local.

"10 minutes ago", 2h, 1h30m
	That long ago. A span that could be read in two ways, such as 1M, is refused.

14:30, today, "yesterday 18:00"
	A time today or yesterday.

2026-12-25, "2026-12-25 11:15:00 +0100", 2026-12-25T10:15:00.250Z
	A date, with or without a time.

2026-12-25-101500
	A name from _.history_ or _.backups_. These are in UTC.

@1798193700
	Seconds since 1970.

# EXIT STATUS

*0*
	Success.

*1*
	Failure, or one of the results that a command names above.

*2*
	An error in the command line, such as a malformed query.

Results go to standard output. Errors go to standard error, as

	entryfs: _FILE_:_LINE_:_COLUMN_: _cause_; _what to do_

Work that takes over a second shows its progress there, if that is a terminal. An
entry's control characters never reach a terminal as they are.

# ENVIRONMENT

*ENTRYFS_STORE*
	The default store. Without it, that is _entryfs/store.json_ in
	*XDG_DATA_HOME*, or else in _~/.local/share_.

*NO_COLOR*
	If set and not empty, nothing is coloured. Nor is it under *TERM=dumb*, or in a
	pipe.

*NOTIFY_SOCKET*
	Where *mount -f* tells systemd that the mount is ready.

# FILES

_STORE.entryfs/_
	All that entryfs keeps for a store. See *entryfs*(5).

_~/.config/entryfs/NAME.conf_
	*STORE*, *MOUNTPOINT* and *OPTIONS* for the user unit _entryfs@NAME.service_.

# EXAMPLES

Mount a store, add a note, find it, and take it back:

```
entryfs mount ~/memory.json ~/memory
echo '{"title":"milk"}' > ~/memory/notes/shop.json
entryfs search ~/memory milk
entryfs undo ~/memory
entryfs unmount ~/memory
```

# SEE ALSO

*entryfs*(5), *fusermount3*(1), *mount.fuse3*(8), *fstab*(5)

The guides are in _share/doc/entryfs_, under the installation's prefix. There,
_scripting.md_ has the fields of *--json*, and _installing.md_ has lines for _/etc/fstab_.
