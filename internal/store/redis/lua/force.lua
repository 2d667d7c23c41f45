-- Runs one command on a key, even on a full Redis. ARGV holds the command, and what follows the key.
claim_room(KEYS[1])
call(ARGV[1], KEYS[1], unpack(ARGV, 2))
return {}
