-- The rows of a palace at schema version 1, from `pg_dump --data-only --column-inserts`, without the queue.
INSERT INTO memcastle.changes ("row", kind, action, id, details) VALUES
	(1, 'drawer', 'created', NULL, '{}'),
	(2, 'job', 'created', '01a2ad2c-22f6-7f5b-803a-d8c3209a14b2', '{"job_kind":"embed","status":"running"}'),
	(3, 'job', 'updated', '01a2ad2c-22f6-7f5b-803a-d8c3209a14b2', '{"job_kind":"embed","status":"completed"}');
INSERT INTO memcastle.collections ("row", source, name) VALUES
	(1, 'demo', 'things');
INSERT INTO memcastle.wings ("row", id, name, description, created_at, deleted) VALUES
	(1, '01a2ac85-9976-74e4-ab33-bd7ead0b9324', 'old', NULL, 1798190766454863, true),
	(2, '01a2ac85-9971-7144-90ad-2091fa19cbe2', 'projects', NULL, 1798190766449211, false),
	(3, '01a2ac85-9789-74b7-a4f1-2bf78a8ae9a4', 'tests', NULL, 1798190765961806, false),
	(4, '01a2ac85-996a-720a-9823-4c16ee375385', 'work', NULL, 1798190766442174, false);
INSERT INTO memcastle.rooms ("row", id, wing, name, description, created_at, deleted) VALUES
	(1, '01a2ac85-9976-75b6-8973-cd63dea58e4b', 1, 'room', NULL, 1798190766454863, true),
	(2, '01a2ac85-9971-73dd-89bf-ce50a03b2d47', 2, 'entries', NULL, 1798190766449211, false),
	(3, '01a2ac85-978a-77f7-b8bb-dcedf4613490', 3, 'things', NULL, 1798190765961806, false),
	(4, '01a2ac85-9974-7212-8e1d-6acf59178893', 4, 'diary', NULL, 1798190766452951, false),
	(5, '01a2ac85-996a-79ec-add9-3cdeb19cd862', 4, 'log', NULL, 1798190766442174, false);
INSERT INTO memcastle.sources (id, source, account, locator, machine, wing, recipe, covers, last_job, last_run_at, cursor_job, cursor) VALUES
	('4ab73e24-c2d7-5b05-8049-4e8014c1c3b6', 'demo', NULL, 'all', NULL, NULL, 'c05c0776:dc937b59 tests', '[]', NULL, 1798190766392728, NULL, '{"for":"demo/1","at":{"page":1}}');
INSERT INTO memcastle.documents ("row", collection, id, status, revision, state, recipe, owner, room, updated_at, read_at, valid_from, occurred_at, kind, project, name, title, uri, tags, metadata) VALUES
	(1, 1, 'private', 'forgotten', '', '', 'c05c0776:dc937b59', '4ab73e24-c2d7-5b05-8049-4e8014c1c3b6', 3, NULL, 1798190766393596, 1798190765961450, NULL, 'other', NULL, NULL, NULL, 'https://example.com/private', '[]', '{}'),
	(2, 1, 'pump', 'filed', '1db54a00df8d4e80a81e5c67c1f11e71', '', 'c05c0776:dc937b59', '4ab73e24-c2d7-5b05-8049-4e8014c1c3b6', 3, 1769904000000000, 1798190766393596, 1769904000000000, NULL, 'other', NULL, 'pump', NULL, NULL, '["part"]', '{"bar":7}'),
	(3, 1, 'valve', 'filed', '3c96f1389310646372c72c56811ae4c3', '', 'c05c0776:dc937b59', '4ab73e24-c2d7-5b05-8049-4e8014c1c3b6', 3, 1767225600000000, 1798190766393596, 1767225600000000, NULL, 'other', NULL, NULL, 'Valve', 'https://example.com/valve', '[]', '{}');
INSERT INTO memcastle.drawers ("row", id, room, name, valid_from, valid_to, supersedes, superseded_by, content_hash, requested_by, job_id, created_at, updated_at, document, chunk, revision, kind, project, uri, agent, tags) VALUES
	(1, '01a2ac85-9976-7e0d-ad44-80d507e39e27', 1, NULL, 1798190766454828, 1798190766457129, NULL, NULL, '\x3bd51b5752934725973ce28a9034db7ec58101df1dd361eb0990768872ba9f6c', 'python', NULL, 1798190766454828, 1798190766457129, NULL, NULL, NULL, 'manual', NULL, NULL, NULL, '[]'),
	(2, '01a2ac85-9971-708f-a9c1-3cb413f3b663', 2, NULL, 1798190766449155, NULL, NULL, NULL, '\xb914311de6a209e0c08ae6471cf2c6f83c118bfa104a51e413068de2480d89e9', 'python', '01a2ac85-996f-7d0a-b7dd-95b0b8313423', 1798190766449155, 1798190766449155, NULL, NULL, NULL, 'manual', NULL, NULL, NULL, '[]'),
	(3, '01a2ac85-978a-79eb-96da-157931b9fcb0', 3, 'pump', 1767225600000000, 1769904000000000, NULL, '01a2ac85-994b-769e-bab2-2530b06d8f6f', '\xf3abc597554c1bac3cd07b97941eca79e6d877cde102ceaadced35306605890e', 'python', '01a2ac85-9650-74c8-85e5-3764371a1cd7', 1798190765960974, 1798190766409701, 2, 0, 'ce1781130c1295e8ca71efe33a6350d0', NULL, NULL, NULL, NULL, NULL),
	(4, '01a2ac85-994b-769e-bab2-2530b06d8f6f', 3, 'pump', 1769904000000000, NULL, '01a2ac85-978a-79eb-96da-157931b9fcb0', NULL, '\x91b0fff6191d69818068e301a40c3fe34fb69d9ff36c4e21d617a62e7eeff359', 'python', '01a2ac85-9895-7ebb-837c-821e3f99811c', 1798190766409701, 1798190766409701, 2, 0, '1db54a00df8d4e80a81e5c67c1f11e71', NULL, NULL, NULL, NULL, NULL),
	(5, '01a2ac85-978a-70da-8594-77fb2cf35917', 3, NULL, 1767225600000000, NULL, NULL, NULL, '\x222bf459ba0ffb49923aa8e63b7210d451c68c2ccf4cddc0c0e3ff7875de3a82', 'python', '01a2ac85-9650-74c8-85e5-3764371a1cd7', 1798190765960974, 1798190765960974, 3, 0, '3c96f1389310646372c72c56811ae4c3', NULL, NULL, NULL, NULL, NULL),
	(6, '01a2ac85-9974-77b7-9a2c-ee98931bfcc8', 4, NULL, 1798190766452913, NULL, NULL, NULL, '\x1895c98867e4282d87a9fce7ba8247d3714a1e7253550ce2b400a56fe0969ef4', 'python', NULL, 1798190766452913, 1798190766452913, NULL, NULL, NULL, 'manual', NULL, NULL, 'agent', '[]'),
	(7, '01a2ac85-996a-7a16-99dc-85f7e2c2a383', 5, 'today', 1798190766442063, 1798190766445380, NULL, '01a2ac85-996d-7d42-afe5-a86d12b3e33b', '\xe38e1880b41853208b79588936e188e6bebef8c49e569f6539aff8c420f235a6', 'python', NULL, 1798190766442063, 1798190766445380, NULL, NULL, NULL, 'manual', NULL, NULL, NULL, '["tag"]'),
	(8, '01a2ac85-996d-7d42-afe5-a86d12b3e33b', 5, 'today', 1798190766445380, NULL, '01a2ac85-996a-7a16-99dc-85f7e2c2a383', NULL, '\xde5240d3226dd7ec2d14e981a5e7e2f242664b2b8d1af9c7d35ccb3172b21a25', 'python', NULL, 1798190766445380, 1798190766445380, NULL, NULL, NULL, 'manual', NULL, NULL, NULL, '["tag"]');
INSERT INTO memcastle.embedded (space, drawer) VALUES
	(1, 8),
	(1, 7),
	(1, 6),
	(1, 5),
	(1, 4),
	(1, 3),
	(1, 2),
	(1, 1);
INSERT INTO memcastle.facts (key, value) VALUES
	('id', '01a2ad2c-2296-7b2c-b521-d9a119c6f3c0'),
	('version', '1');
INSERT INTO memcastle.jobs ("row", id, kind, type, miner, machine, status, requested_by, priority, background, created_at, not_before, started_at, completed_at, attempt, recovery_attempts, max_attempts, delays, lease_owner, lease_expires_at, pause_requested, cancel_requested, progress, error, help, result) VALUES
	(1, '01a2ad2c-22f6-7f5b-803a-d8c3209a14b2', '{"model": "toy afd30e7a", "refresh": "missing", "type": "embed", "wing": null}', 'embed', NULL, NULL, 'completed', 'python', 0, false, 1798201680630682, NULL, 1798201680631397, 1798201680826872, 1, 0, 3, 0, NULL, NULL, false, false, '{"current":8,"total":8,"message":"8 drawers embedded"}', NULL, NULL, '{"model":"toy","drawers":8,"passages":8,"embedded":8,"refused":0}');
INSERT INTO memcastle.links (document, kind, target) VALUES
	(3, 'mentions', 'pump'),
	(3, 'mentions', 'tank');
INSERT INTO memcastle.passages (space, drawer, start, vector) VALUES
	(1, 8, 0, 2),
	(1, 7, 0, 8),
	(1, 6, 0, 5),
	(1, 5, 0, 6),
	(1, 4, 0, 3),
	(1, 3, 0, 1),
	(1, 2, 0, 4),
	(1, 1, 0, 7);
INSERT INTO memcastle.positions (source, item, state) VALUES
	('4ab73e24-c2d7-5b05-8049-4e8014c1c3b6', 'pump', 'read');
INSERT INTO memcastle.spaces ("row", id, model, dimensions) VALUES
	(1, '947835402469bd29', 'toy', 64);
INSERT INTO memcastle.texts (drawer, content) VALUES
	(1, 'Ended.'),
	(2, 'Decided: keep the tank.'),
	(3, 'The pump is old.'),
	(4, 'The pump is new.'),
	(5, 'The valve sticks.'),
	(6, 'Dear diary.'),
	(7, 'A first note, in 日本語 too.'),
	(8, 'A better note.');
INSERT INTO memcastle.tombstones (document, target, marks, created_at) VALUES
	(1, 'https://example.com/private', NULL, 1798190766424329);
INSERT INTO memcastle.vectors ("row", space, key, vector) VALUES
	(1, 1, -8863924534985750248, '\x0000007f0000000000000000000000000000000000000000000000000000000000000000000000000000000000000000007f7f0000007f000000000000000000'),
	(2, 1, -5913353033393490262, '\x00000000007f0000000000000000000000000000000000000000000000000000000000007f00000000000000000000007f000000000000000000000000000000'),
	(3, 1, -5826028666142450615, '\x0000007f00000000000000000000000000000000000000000000000000000000000000000000000000000000007f000000007f0000007f000000000000000000'),
	(4, 1, -5463057050190987132, '\x00000000007f00000000000000000000000000000000000000000000000000400000000000000000000000000000000000004000000000000000000000000000'),
	(5, 1, -1246191429447459834, '\x000000000000000000000000000000000000000000000000000000000000000000000000000000007f00007f0000000000000000000000000000000000000000'),
	(6, 1, -838332344277266315, '\x00000000000000000000000000000000000000000000000000007f000000000000000000007f0000000000000000000000007f00000000000000000000000000'),
	(7, 1, -115420828567102839, '\x000000000000000000000000000000000000007f0000000000000000000000000000000000000000000000000000000000000000000000000000000000000000'),
	(8, 1, 3007274206307227072, '\x00000000000000000000000000000000000000000000000000000000000000007f00000040000000000000000000000000000000000000004000004040000000');
INSERT INTO memcastle.vector_index (vector, space, embedding) VALUES
	(1, 1, '[0,0,0,127,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,127,127,0,0,0,127,0,0,0,0,0,0,0,0,0]'),
	(2, 1, '[0,0,0,0,0,127,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,127,0,0,0,0,0,0,0,0,0,0,0,127,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0]'),
	(3, 1, '[0,0,0,127,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,127,0,0,0,0,127,0,0,0,127,0,0,0,0,0,0,0,0,0]'),
	(4, 1, '[0,0,0,0,0,127,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,64,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,64,0,0,0,0,0,0,0,0,0,0,0,0,0]'),
	(5, 1, '[0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,127,0,0,127,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0]'),
	(6, 1, '[0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,127,0,0,0,0,0,0,0,0,0,0,127,0,0,0,0,0,0,0,0,0,0,0,0,127,0,0,0,0,0,0,0,0,0,0,0,0,0]'),
	(7, 1, '[0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,127,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0]'),
	(8, 1, '[0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,127,0,0,0,64,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,64,0,0,64,64,0,0,0]');
INSERT INTO memcastle.words (drawer, terms) VALUES
	(1, '''end'':1'),
	(2, '''decid'':1 ''keep'':2 ''tank'':4 ''the'':3'),
	(3, '''is'':3 ''old'':4 ''pump'':2 ''the'':1'),
	(4, '''is'':3 ''new'':4 ''pump'':2 ''the'':1'),
	(5, '''stick'':4 ''the'':2 ''valv'':1,3'),
	(6, '''dear'':1 ''diari'':2'),
	(7, '''a'':2 ''first'':3 ''in'':5 ''note'':4 ''todai'':1 ''too'':9 ''日本'':6 ''本語'':7 ''語'':8'),
	(8, '''a'':2 ''better'':3 ''note'':4 ''todai'':1');
SELECT pg_catalog.setval('memcastle.changes_row_seq', 1, false);
SELECT pg_catalog.setval('memcastle.collections_row_seq', 1, true);
SELECT pg_catalog.setval('memcastle.documents_row_seq', 3, true);
SELECT pg_catalog.setval('memcastle.drawers_row_seq', 8, true);
SELECT pg_catalog.setval('memcastle.jobs_row_seq', 2, true);
SELECT pg_catalog.setval('memcastle.rooms_row_seq', 5, true);
SELECT pg_catalog.setval('memcastle.spaces_row_seq', 1, true);
SELECT pg_catalog.setval('memcastle.vectors_row_seq', 8, true);
SELECT pg_catalog.setval('memcastle.wings_row_seq', 4, true);
