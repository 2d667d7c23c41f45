-- What the parts of the script agree on. store/counters.go and codec.go have the same numbers.

local PEEK, TRY, HIT, TAKE, RECORD, FAIL, CANCEL, SUCCEED, CLEAR, LOOK = 0, 1, 2, 3, 4, 5, 6, 7, 8, 9
local CHECK_ABSENT, REMEMBER, FORGET, REFUND, RENEW, LIFT = 10, 11, 12, 13, 14, 15
local OK, BUSY, LIMITED, BANNED, UNREAD, FAILED = 0, 1, 2, 3, 254, 255
local FIXED, SLIDING, BUCKET, FIXED_DISTINCT, SLIDING_DISTINCT = 1, 2, 3, 4, 5
local BAN_STARTED, SHADOW_BAN, FOUND, REPAIRED, JUST_FREED = 1, 2, 4, 8, 16
local NONE = '\0\0\0\0\0\0\0\0'
-- A result is the status, flags, level and places in flight as one number, then the count, the wait and the reset.
local RESULT = '<dddd'
local FLAGS, LEVEL, IN_FLIGHT = 256, 65536, 16777216
-- A kind starts with whether it is first in its chain, the highest count that plain.lua may reach (0 for none), its window, capacity and cost.
local KIND_HEAD = '<Bdddd'

-- A stored record. Doubles are what Lua reads and writes fastest; the first holds the small fields, a byte each.
local MAGIC, FORM_AT, LEVEL_AT, SHADOW_AT, PLACES_AT = 177, 2 ^ 8, 2 ^ 16, 2 ^ 24, 2 ^ 32
local HEADER, HEADER_SIZE = '<ddddddc8', 56
local PLACE, PLACE_SIZE = '<dc8c8c8', 32
local HEADER_AND_DEADLINE, HEADER_AND_PLACE = '<ddddddc8d', '<ddddddc8dc8c8c8'
