BEGIN TRANSACTION;
CREATE TABLE items (
    key TEXT PRIMARY KEY, mode TEXT, topic TEXT, context TEXT, replies TEXT, systems TEXT, swapped INTEGER,
    retired INTEGER DEFAULT 0);
INSERT INTO "items" VALUES('k3d4fa79e4e47','graded','t1','["下雪了"]','["真美"]','[]',0,0);
INSERT INTO "items" VALUES('kd375be4b17db','graded','t1','["下雪了"]','["007"]','[]',0,0);
INSERT INTO "items" VALUES('k88c602ee124d','graded','t2','["晚饭吃什么"]','["吃饺子"]','[]',0,0);
INSERT INTO "items" VALUES('k2c0af6d5d41e','graded','t1','["下雪了"]','["多穿点"]','[]',0,0);
INSERT INTO "items" VALUES('k421d42e6833f','graded','t2','["晚饭吃什么"]','["不知道"]','[]',0,0);
INSERT INTO "items" VALUES('k2337f2dbb906','pairwise','t1','["下雪了"]','["哦", "真美"]','["R", "G"]',1,1);
INSERT INTO "items" VALUES('k047fede7545f','pairwise','t1','["下雪了"]','["真美", "多穿点"]','["R", "G"]',0,0);
INSERT INTO "items" VALUES('k02c3159c3b35','pairwise','t2','["晚饭吃什么"]','["不知道", "吃饺子"]','["R", "G"]',1,0);
CREATE TABLE judgments (
    number INTEGER PRIMARY KEY, key TEXT NOT NULL, assessor TEXT NOT NULL COLLATE NOCASE, label TEXT,
    time TEXT DEFAULT CURRENT_TIMESTAMP);
INSERT INTO "judgments" VALUES(1,'k2337f2dbb906','Mei','A','2027-01-02 16:28:20');
INSERT INTO "judgments" VALUES(2,'k3d4fa79e4e47','Mei','2','2027-01-02 16:28:21');
INSERT INTO "judgments" VALUES(3,'kd375be4b17db','Mei','1','2027-01-02 16:28:21');
INSERT INTO "judgments" VALUES(4,'kd375be4b17db','Mei','0','2027-01-02 16:28:21');
INSERT INTO "judgments" VALUES(5,'k88c602ee124d','Mei','2','2027-01-02 16:28:21');
INSERT INTO "judgments" VALUES(6,'k2c0af6d5d41e','Mei','1','2027-01-02 16:28:21');
INSERT INTO "judgments" VALUES(7,'k2c0af6d5d41e','Mei',NULL,'2027-01-02 16:28:21');
INSERT INTO "judgments" VALUES(8,'k3d4fa79e4e47','Émile','1','2027-01-02 16:28:21');
INSERT INTO "judgments" VALUES(9,'k3d4fa79e4e47','émile','2','2027-01-02 16:28:21');
INSERT INTO "judgments" VALUES(10,'k047fede7545f','Mei','B','2027-01-02 16:28:21');
INSERT INTO "judgments" VALUES(11,'k02c3159c3b35','Mei','tie','2027-01-02 16:28:21');
CREATE TABLE names (key TEXT, name TEXT, PRIMARY KEY (key, name));
INSERT INTO "names" VALUES('k3d4fa79e4e47','c1');
INSERT INTO "names" VALUES('kd375be4b17db','c2');
INSERT INTO "names" VALUES('k88c602ee124d','c3');
INSERT INTO "names" VALUES('k2c0af6d5d41e','多穿点');
INSERT INTO "names" VALUES('k421d42e6833f','不知道');
CREATE INDEX by_assessor ON judgments (assessor, key, number);
CREATE INDEX by_topic ON items (topic);
CREATE VIEW latest AS
    SELECT * FROM (SELECT key, assessor, label, max(number) AS number FROM judgments GROUP BY assessor, key)
    WHERE label IS NOT NULL;
COMMIT;
PRAGMA user_version = 1;
