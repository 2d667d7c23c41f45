package redis

import (
	"context"
	"net"

	"github.com/redis/rueidis"
)

const slotCount = 16384

// slotMap gives each primary of a Cluster its own lane, so that a dead one holds up no other.
// The client routes by itself: a stale map costs isolation for a second, never a count.
type slotMap struct {
	client rueidis.Client
	owners [slotCount]*lane
	lanes  map[string]*lane // by the primary's address
}

// slotRange is one row of CLUSTER SLOTS.
type slotRange struct {
	first, last int64
	primary     string
}

func (l *link) clustered() bool { return l.slots.Load() != nil }

func (l *link) laneOf(key string) *lane {
	if slots := l.slots.Load(); slots != nil {
		probe := slots.client.B().Exists().Key(key).Build()
		if owner := slots.owners[probe.Slot()%slotCount]; owner != nil {
			return owner
		}
	}
	return l.main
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
	known := l.slots.Load().lanes
	next := &slotMap{client: client, lanes: map[string]*lane{}}
	for _, r := range ranges {
		owner := next.lanes[r.primary]
		if owner == nil {
			if owner = known[r.primary]; owner == nil {
				owner = l.newLane()
			}
			next.lanes[r.primary] = owner
		}
		for slot := max(r.first, 0); slot <= min(r.last, slotCount-1); slot++ {
			next.owners[slot] = owner
		}
	}
	l.slots.Store(next)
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
