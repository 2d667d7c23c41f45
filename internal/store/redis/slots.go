package redis

import (
	"cmp"
	"context"
	"maps"
	"net"
	"slices"

	"github.com/redis/rueidis"
)

const slotCount = 16384

// slotMap gives each primary of a Cluster its own lane, so that a dead one holds up no other.
// The client routes by itself: a stale map costs isolation for a second, never a count.
type slotMap struct {
	client rueidis.Client
	owners [slotCount]*lane
	lanes  map[string]*lane // by the primary's address
	// primaries has each lane's own node. It is nil unless guardsSlots holds.
	primaries map[*lane]rueidis.Client
}

// slotRange is one row of CLUSTER SLOTS.
type slotRange struct {
	first, last int64
	primary     string
}

func (l *link) clustered() bool { return l.slots.Load() != nil }

func (l *link) laneOf(key string) *lane {
	if slots := l.slots.Load(); slots != nil {
		return cmp.Or(slots.ownerOf(key), l.main)
	}
	return l.main
}

func (m *slotMap) ownerOf(key string) *lane {
	probe := m.client.B().Exists().Key(key).Build()
	return m.owners[probe.Slot()%slotCount]
}

func (l *link) routeOf(of *lane, client rueidis.Client) route {
	r := route{client: client, oneSlot: client.Mode() == rueidis.ClientModeCluster || l.sharded.Load()}
	if slots := l.slots.Load(); slots != nil && slots.client == client {
		r.primary = slots.primaries[of]
	}
	return r
}

// activeLanes returns the lanes that serve keys, with a name for each.
func (l *link) activeLanes() map[*lane]string {
	named := map[*lane]string{}
	if slots := l.slots.Load(); slots != nil {
		for address, owner := range slots.lanes {
			named[owner] = address
		}
	}
	if len(named) == 0 {
		named[l.main] = "redis"
	}
	return named
}

func (l *link) mapSlots(ctx context.Context, client rueidis.Client) {
	if client.Mode() != rueidis.ClientModeCluster {
		l.slots.Store(nil)
		return
	}
	l.slots.CompareAndSwap(nil, &slotMap{client: client})
	ctx, cancel := context.WithTimeout(ctx, linkTick)
	defer cancel()
	ranges, err := slotRanges(ctx, client)
	if err != nil {
		return // the next round asks another node
	}
	last := l.slots.Load()
	next := &slotMap{client: client, lanes: map[string]*lane{}}
	for _, r := range ranges {
		owner := next.lanes[r.primary]
		if owner == nil {
			if owner = last.lanes[r.primary]; owner == nil {
				owner = l.newLane(turnsInCluster)
			}
			next.lanes[r.primary] = owner
		}
		for slot := max(r.first, 0); slot <= min(r.last, slotCount-1); slot++ {
			next.owners[slot] = owner
		}
	}
	if last.client == client && last.primaries != nil || next.guardsSlots(ctx, l.prefix) {
		nodes := client.Nodes()
		next.primaries = map[*lane]rueidis.Client{}
		for address, owner := range next.lanes {
			next.primaries[owner] = nodes[address]
		}
	}
	l.slots.Store(next)
}

// readableLua says of each of its arguments whether it can be read as a key.
const readableLua = `local readable = ''
for _, key in ipairs(ARGV) do readable = readable .. (type(redis.pcall('PTTL', key)) == 'number' and 'y' or 'n') end
return readable`

// guardsSlots reports whether a primary lets a script use undeclared keys of several of its slots, and none of another's.
// Redis and Valkey do. A service that only speaks their protocol might count such a key on the wrong shard.
func (m *slotMap) guardsSlots(ctx context.Context, prefix string) bool {
	if len(m.lanes) < 2 {
		return false
	}
	address := slices.Min(slices.Collect(maps.Keys(m.lanes)))
	node := m.client.Nodes()[address]
	var own, foreign []string
	for n := range int64(slotCount) {
		key := prefix + "_probe:" + text(n)
		if m.ownerOf(key) == m.lanes[address] {
			own = append(own, key)
		} else {
			foreign = append(foreign, key)
		}
		if node != nil && len(own) >= 2 && len(foreign) >= 1 {
			readable, _ := node.Do(ctx, node.B().Eval().Script(readableLua).Numkeys(0).Arg(own[0], own[1], foreign[0]).Build()).ToString()
			return readable == "yyn"
		}
	}
	return false
}

func slotRanges(ctx context.Context, client rueidis.Client) ([]slotRange, error) {
	rows, err := client.Do(ctx, client.B().ClusterSlots().Build()).ToArray()
	var ranges []slotRange
	for _, row := range rows {
		fields, _ := row.ToArray()
		if len(fields) < 3 {
			continue
		}
		if node, _ := fields[2].ToArray(); len(node) >= 2 {
			first, _ := fields[0].AsInt64()
			last, _ := fields[1].AsInt64()
			host, _ := node[0].ToString()
			port, _ := node[1].AsInt64()
			ranges = append(ranges, slotRange{first: first, last: last, primary: net.JoinHostPort(host, text(port))})
		}
	}
	return ranges, err
}
