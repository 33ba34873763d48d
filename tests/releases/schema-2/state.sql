PRAGMA journal_mode = WAL;
PRAGMA user_version = 2;
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;
INSERT INTO settings VALUES('format','entryfs');
INSERT INTO settings VALUES('id',NULL);
INSERT INTO settings VALUES('watched','3df12903505d4581 1798607260826905052');
CREATE TABLE queue (sequence INTEGER PRIMARY KEY, collection TEXT NOT NULL, name TEXT NOT NULL, base_digest INTEGER NOT NULL, base_natural TEXT, digest INTEGER NOT NULL, natural_name TEXT, additions INTEGER NOT NULL, event INTEGER, change INTEGER, first INTEGER, time INTEGER, source INTEGER, kind INTEGER, program TEXT, last_change INTEGER);
INSERT INTO queue VALUES(8,'notes','queued.json',-4110569685364893045,NULL,9006342291494948406,NULL,0,7,2,4,1798607246425455168,0,0,'bash',3);
INSERT INTO queue VALUES(9,'notes','new.json',0,NULL,-8928763800933826204,NULL,1,8,4,8,1798607248430453847,0,0,'bash',4);
INSERT INTO queue VALUES(10,'notes','dropped.json',-3452358049612284770,NULL,0,NULL,0,9,5,9,1798607248443002646,0,0,'rm',5);
CREATE TABLE intent (id INTEGER PRIMARY KEY CHECK (id = 1), through INTEGER NOT NULL, temporary INTEGER NOT NULL, new_inode INTEGER NOT NULL, old_inode INTEGER NOT NULL, old_size INTEGER NOT NULL, old_modified INTEGER NOT NULL);
CREATE TABLE versions (id INTEGER PRIMARY KEY, collection TEXT NOT NULL, name TEXT NOT NULL, state TEXT NOT NULL CHECK (state IN ('current', 'history', 'trash')), time INTEGER NOT NULL, ordinal INTEGER NOT NULL DEFAULT 0, digest INTEGER NOT NULL, view_size INTEGER NOT NULL, conflict INTEGER NOT NULL DEFAULT 0);
INSERT INTO versions VALUES(1,'notes','deleted.json','trash',1798607246111993010,1,-3774258519629618507,120,0);
INSERT INTO versions VALUES(2,'notes','twin.json','trash',1798607246140031136,1,-8893363711847053750,114,0);
INSERT INTO versions VALUES(3,'notes','edited.json','history',1798607246167027200,1,989726384772840296,118,0);
INSERT INTO versions VALUES(4,'notes','edited.json','history',1798607246196070789,2,-5983317533725601234,117,0);
INSERT INTO versions VALUES(5,'notes','edited.json','current',1798607246196108059,0,-4511535097209078934,116,0);
INSERT INTO versions VALUES(6,'notes','exact.json','history',1798607246320986594,1,-3417531183022475293,116,0);
INSERT INTO versions VALUES(7,'notes','exact.json','current',1798607246321005930,0,631669061876143099,117,0);
INSERT INTO versions VALUES(8,'notes','queued.json','history',1798607246425514058,1,-4110569685364893045,118,0);
INSERT INTO versions VALUES(9,'notes','queued.json','current',1798607246425533625,0,9006342291494948406,123,0);
INSERT INTO versions VALUES(10,'notes','new.json','current',1798607248430472842,0,-8928763800933826204,117,0);
INSERT INTO versions VALUES(11,'notes','dropped.json','trash',1798607248443112612,1,-3452358049612284770,120,0);
CREATE TABLE texts (version INTEGER PRIMARY KEY, text BLOB NOT NULL);
INSERT INTO texts VALUES(1,CAST('{"id": "deleted", "title": "Grüße, deleted", "body": "", "tags": [], "createdAt": "2026-01-02T03:04:05Z"}' AS BLOB));
INSERT INTO texts VALUES(2,CAST('{"id": "twin", "title": "Grüße, twin", "body": "", "tags": [], "createdAt": "2026-01-02T03:04:05Z"}' AS BLOB));
INSERT INTO texts VALUES(3,CAST('{"id": "edited", "title": "Grüße, edited", "body": "", "tags": [], "createdAt": "2026-01-02T03:04:05Z"}' AS BLOB));
INSERT INTO texts VALUES(4,CAST('{"id": "edited", "title": "second version", "body": "", "tags": [], "createdAt": "2026-01-02T03:04:05Z"}' AS BLOB));
INSERT INTO texts VALUES(5,CAST('{"id": "edited", "title": "third version", "body": "", "tags": [], "createdAt": "2026-01-02T03:04:05Z"}' AS BLOB));
INSERT INTO texts VALUES(6,CAST('{"id": "exact", "title": "Grüße, exact", "body": "", "tags": [], "createdAt": "2026-01-02T03:04:05Z"}' AS BLOB));
INSERT INTO texts VALUES(7,CAST('{"id": "exact", "title": "saved with tabs", "body": "", "tags": [], "createdAt": "2026-01-02T03:04:05Z"}' AS BLOB));
INSERT INTO texts VALUES(8,CAST('{"id": "queued", "title": "Grüße, queued", "body": "", "tags": [], "createdAt": "2026-01-02T03:04:05Z"}' AS BLOB));
INSERT INTO texts VALUES(9,CAST('{"id": "queued", "title": "not yet in the store", "body": "", "tags": [], "createdAt": "2026-01-02T03:04:05Z"}' AS BLOB));
INSERT INTO texts VALUES(10,CAST('{"id": "new", "title": "only in the queue", "body": "", "tags": [], "createdAt": "2026-01-02T03:04:05Z"}' AS BLOB));
INSERT INTO texts VALUES(11,CAST('{"id": "dropped", "title": "Grüße, dropped", "body": "", "tags": [], "createdAt": "2026-01-02T03:04:05Z"}' AS BLOB));
CREATE TABLE files (collection TEXT NOT NULL, name TEXT NOT NULL, digest INTEGER NOT NULL, bytes_hash INTEGER NOT NULL, natural_name TEXT, mode INTEGER, user INTEGER, grp INTEGER, modified INTEGER NOT NULL, changed INTEGER NOT NULL, held INTEGER NOT NULL, exact BLOB, UNIQUE (collection, name));
INSERT INTO files VALUES('notes','twin~95c51bc7.json',-7674180438352867685,1373033521825469443,'twin.json',NULL,NULL,NULL,1767323045000000000,1767323045000000000,0,NULL);
INSERT INTO files VALUES('notes','plain.json',4245245177644589026,-5188574886616015857,NULL,NULL,NULL,NULL,1767323045000000000,1767323045000000000,0,NULL);
INSERT INTO files VALUES('notes','edited.json',-4511535097209078934,-4401625517065707899,NULL,NULL,NULL,NULL,1798607246195901182,1798607246195901182,0,CAST('{"id": "edited", "title": "third version", "body": "", "tags": [], "createdAt": "2026-01-02T03:04:05Z"}' AS BLOB));
INSERT INTO files VALUES('notes','exact.json',631669061876143099,3054397794335596942,NULL,NULL,NULL,NULL,1798607246320606763,1798607246320606763,0,CAST('{
	"id": "exact",
	"title": "saved with tabs",
	"body": "",
	"tags": [],
	"createdAt": "2026-01-02T03:04:05Z"
}
' AS BLOB));
INSERT INTO files VALUES('notes','private.json',1566572456215420334,-3747862345709656395,NULL,384,NULL,NULL,981173106789000000,1798607246357545436,0,NULL);
INSERT INTO files VALUES('notes','held.json',2014985505530848754,8787392901210590669,NULL,NULL,NULL,NULL,1798607246369826154,1798607246369826154,1,CAST('<<<<<<< ours
{"id": "held", "title": "ours", "body": "", "tags": [], "createdAt": "2026-01-02T03:04:05Z"}' || char(10) || '=======
{"id": "held", "title": "theirs", "body": "", "tags": [], "createdAt": "2026-01-02T03:04:05Z"}' || char(10) || '>>>>>>> theirs
' AS BLOB));
INSERT INTO files VALUES('notes','queued.json',9006342291494948406,5148084103685003648,NULL,NULL,NULL,NULL,1798607246423405199,1798607246423405199,0,CAST('{"id": "queued", "title": "not yet in the store", "body": "", "tags": [], "createdAt": "2026-01-02T03:04:05Z"}' AS BLOB));
INSERT INTO files VALUES('notes','new.json',-8928763800933826204,2480239383628366073,NULL,NULL,NULL,NULL,1798607248430155699,1798607248430155699,0,CAST('{"id": "new", "title": "only in the queue", "body": "", "tags": [], "createdAt": "2026-01-02T03:04:05Z"}' AS BLOB));
CREATE TABLE positions (collection TEXT NOT NULL, name TEXT NOT NULL, position INTEGER NOT NULL, PRIMARY KEY (collection, name)) WITHOUT ROWID;
INSERT INTO positions VALUES('notes','deleted.json',1);
INSERT INTO positions VALUES('notes','dropped.json',7);
INSERT INTO positions VALUES('notes','new.json',10);
INSERT INTO positions VALUES('notes','twin.json',8);
CREATE TABLE rejected (id INTEGER PRIMARY KEY AUTOINCREMENT, stem TEXT NOT NULL UNIQUE, collection TEXT NOT NULL, name TEXT NOT NULL, time INTEGER NOT NULL, reason TEXT NOT NULL, text BLOB NOT NULL);
INSERT INTO rejected VALUES(1,'2026-12-30-050726n0001-plain','notes','plain.json',1798607246382913432,'notes/plain.json:1:2: a bare word that is not true, false or null; put text in double quotes',CAST('not JSON
' AS BLOB));
CREATE TABLE line_marks (file INTEGER PRIMARY KEY, count INTEGER NOT NULL, hash INTEGER NOT NULL);
CREATE TABLE late_lines (id INTEGER PRIMARY KEY, collection TEXT NOT NULL, name TEXT NOT NULL, follows INTEGER NOT NULL);
CREATE TABLE intent_words (position INTEGER PRIMARY KEY, word INTEGER NOT NULL);
CREATE TABLE imported (collection TEXT NOT NULL, name TEXT NOT NULL, replaced INTEGER NOT NULL, digest INTEGER NOT NULL, updated INTEGER NOT NULL, is_guess INTEGER NOT NULL, text BLOB, UNIQUE (collection, name, replaced));
CREATE TABLE purged (size INTEGER NOT NULL, salt BLOB NOT NULL UNIQUE, rolling INTEGER NOT NULL, digest BLOB NOT NULL, marker TEXT NOT NULL);
CREATE TABLE events (collection TEXT NOT NULL, name TEXT NOT NULL, id INTEGER PRIMARY KEY, change INTEGER NOT NULL, first INTEGER NOT NULL, time INTEGER NOT NULL, source INTEGER NOT NULL, kind INTEGER NOT NULL, program TEXT NOT NULL, base_digest INTEGER NOT NULL, digest INTEGER NOT NULL, number INTEGER NOT NULL, last_change INTEGER NOT NULL);
INSERT INTO events VALUES('','',1,0,0,1798607246029992311,0,6,'',0,0,0,0);
INSERT INTO events VALUES('notes','deleted.json',2,1,2,1798607246111767598,0,0,'rm',-3774258519629618507,0,0,1);
INSERT INTO events VALUES('notes','twin.json',3,1,2,1798607246139980902,0,0,'rm',-8893363711847053750,0,0,1);
INSERT INTO events VALUES('notes','edited.json',4,2,4,1798607246166930009,0,0,'bash',989726384772840296,-5983317533725601234,0,2);
INSERT INTO events VALUES('notes','edited.json',5,2,4,1798607246196049980,0,0,'bash',-5983317533725601234,-4511535097209078934,0,2);
INSERT INTO events VALUES('notes','exact.json',6,3,6,1798607246320932312,0,0,'bash',-3417531183022475293,631669061876143099,0,3);
CREATE TABLE packed (id INTEGER PRIMARY KEY AUTOINCREMENT, version INTEGER UNIQUE, base INTEGER, size INTEGER, hash INTEGER, stored INTEGER);
CREATE TABLE pieces (packed INTEGER NOT NULL, start INTEGER NOT NULL, bytes BLOB NOT NULL, UNIQUE (packed, start));
CREATE TABLE surplus (version INTEGER PRIMARY KEY, collection TEXT NOT NULL, name TEXT NOT NULL, time INTEGER NOT NULL, digest INTEGER NOT NULL, size INTEGER NOT NULL);
CREATE TABLE surplus_totals (collection TEXT NOT NULL, name TEXT NOT NULL, size INTEGER NOT NULL, is_saved INTEGER NOT NULL, PRIMARY KEY (collection, name)) WITHOUT ROWID;
CREATE TABLE last_version (one INTEGER PRIMARY KEY CHECK (one = 1), id INTEGER NOT NULL);
CREATE TABLE owner_bases (collection TEXT NOT NULL, name TEXT NOT NULL, written INTEGER NOT NULL, read INTEGER NOT NULL, committed INTEGER NOT NULL, PRIMARY KEY (collection, name)) WITHOUT ROWID;
INSERT INTO owner_bases VALUES('notes','deleted.json',-3774258519629618507,-3774258519629618507,0);
INSERT INTO owner_bases VALUES('notes','edited.json',989726384772840296,989726384772840296,-4511535097209078934);
INSERT INTO owner_bases VALUES('notes','exact.json',-3417531183022475293,-3417531183022475293,631669061876143099);
INSERT INTO owner_bases VALUES('notes','twin.json',-8893363711847053750,-8893363711847053750,0);
CREATE TABLE base_texts (collection TEXT NOT NULL, name TEXT NOT NULL, digest INTEGER NOT NULL, text BLOB NOT NULL, UNIQUE (collection, name, digest));
CREATE TABLE conflict_bases (version INTEGER PRIMARY KEY, digest INTEGER NOT NULL);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('rejected',1);
CREATE TRIGGER versions_own_texts AFTER DELETE ON versions BEGIN DELETE FROM texts WHERE version = old.id; END;
CREATE INDEX files_aliased ON files (natural_name) WHERE natural_name IS NOT NULL;
CREATE VIEW queued_events AS SELECT collection, name, event AS id, change, first, time, source, kind, program, base_digest, digest, 0 AS number, last_change FROM queue WHERE event NOT NULL;
CREATE TRIGGER queue_leaves_events AFTER DELETE ON queue WHEN old.event NOT NULL BEGIN INSERT OR IGNORE INTO events VALUES (old.collection, old.name, old.event, old.change, old.first, old.time, old.source, old.kind, old.program, old.base_digest, old.digest, 0, old.last_change); END;
CREATE TRIGGER events_are_bounded AFTER INSERT ON events WHEN new.id % 256 = 0 BEGIN DELETE FROM events WHERE id <= new.id - 200000; END;
CREATE INDEX versions_by_name ON versions (collection, name, state DESC, time / 1000000000, ordinal, digest);
CREATE INDEX versions_in_conflict ON versions (collection, name, state) WHERE conflict;
CREATE INDEX packed_by_base ON packed (base, stored) WHERE base IS NOT NULL;
CREATE INDEX surplus_by_name ON surplus (collection, name);
CREATE INDEX surplus_by_time ON surplus (time);
CREATE INDEX surplus_by_digest ON surplus (digest, collection, name);
CREATE INDEX surplus_totals_by_size ON surplus_totals (is_saved, size);
CREATE TRIGGER versions_keep_last_id AFTER DELETE ON versions WHEN NOT EXISTS (SELECT 1 FROM versions WHERE id > old.id) BEGIN INSERT INTO last_version VALUES (1, old.id)  ON CONFLICT (one) DO UPDATE SET id = max(id, old.id); END;
CREATE TRIGGER history_owns_rows AFTER DELETE ON versions WHEN old.state = 'history' BEGIN DELETE FROM conflict_bases WHERE version = old.id; DELETE FROM surplus WHERE version = old.id; UPDATE packed SET version = NULL WHERE version = old.id; END;
CREATE TRIGGER packed_is_released AFTER UPDATE OF version ON packed WHEN new.version IS NULL BEGIN DELETE FROM packed WHERE id = old.id  AND NOT EXISTS (SELECT 1 FROM packed WHERE base = old.id); DELETE FROM packed WHERE id = old.base AND version IS NULL  AND NOT EXISTS (SELECT 1 FROM packed WHERE base = old.base); END;
CREATE TRIGGER packed_owns_pieces AFTER DELETE ON packed BEGIN DELETE FROM pieces WHERE packed = old.id; END;
CREATE TRIGGER surplus_grows AFTER INSERT ON surplus BEGIN INSERT INTO surplus_totals VALUES (new.collection, new.name, new.size, 0)  ON CONFLICT (collection, name) DO UPDATE SET size = size + new.size; END;
CREATE TRIGGER surplus_shrinks AFTER DELETE ON surplus BEGIN UPDATE surplus_totals SET size = size - old.size  WHERE collection = old.collection AND name = old.name; DELETE FROM surplus_totals  WHERE collection = old.collection AND name = old.name AND size <= 0; END;
COMMIT;
