-- What the parts of the script agree on. store/counters.go and codec.go have the same numbers.

local READ, CHECK_ONLY, HIT, RESERVE, RECORD, CANCEL, CLEAR, INSPECT, REFUND, RENEW, LIFT = 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10
local OK, BUSY, LIMITED, BANNED, UNREAD, FAILED = 0, 1, 2, 3, 254, 255
local FIXED, SLIDING, BUCKET, FIXED_DISTINCT, SLIDING_DISTINCT = 1, 2, 3, 4, 5
local BAN_STARTED, SHADOW_BAN, FOUND, REPAIRED, JUST_FREED = 1, 2, 4, 8, 16
local NONE = '\0\0\0\0\0\0\0\0'
-- A result is the status, flags, level and places in flight as one number, then the count, the wait and the reset.
local RESULT = '<dddd'
local FLAGS, LEVEL, IN_FLIGHT = 256, 65536, 16777216
-- A kind starts with whether it is first in its chain, the highest count that plain.lua may reach (0 for none), its window, capacity and cost.
local KIND_HEAD = '<Bdddd'

-- A stored counter. Doubles are what Lua reads and writes fastest; the first holds the small fields, a byte each.
local MAGIC, FORM_AT, LEVEL_AT, SHADOW_AT, PLACES_AT = 177, 2 ^ 8, 2 ^ 16, 2 ^ 24, 2 ^ 32
local HEADER, HEADER_SIZE = '<ddddddxxxxxxxx', 56
-- A place is its deadline, 16 unused bytes, and its id.
local PLACE, PLACE_SIZE = '<dxxxxxxxxxxxxxxxxc8', 32
