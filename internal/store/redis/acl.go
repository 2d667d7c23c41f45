package redis

// aclCommands are all that the client and the scripts run.
const aclCommands = "+ping +info +role +select +asking +cluster|slots +cluster|shards +eval +evalsha +time " +
	"+get +set +del +incrby +decrby +pttl +pexpire +persist +scan " +
	"+hget +hmget +hset +hsetnx +hdel +hincrby +hrandfield +hscan " +
	"+xadd +xdel +xrange +xrevrange +zadd +zrem +zrange +zcount +zremrangebyrank"

// LeastACL returns the rules for ACL SETUSER that iplock needs, and no more.
func LeastACL(namespace string) string { return "~" + namespace + ":* " + aclCommands }
