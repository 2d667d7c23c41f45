package adminapi

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/operator/blocks"
	"github.com/iplock/iplock/internal/state/nodes"
	"github.com/iplock/iplock/internal/store"
)

const maxBlockWait = 20 * time.Second

// BlockQuery is optional in every field.
type BlockQuery struct {
	// Have is the versions of the lists that the caller has, separated by commas. Their ranges are left out.
	Have string `json:"have,omitempty"`
	// WaitSeconds, up to 20, is how long to wait for the lists to differ from those in Have.
	WaitSeconds int `json:"wait_seconds,omitempty"`
	// Host names the machine of a firewall that keeps asking, so that doctor can tell when it stops.
	Host string `json:"host,omitempty"`
}

// Blocks is what a firewall should keep out. Allowed addresses, trusted proxies and loopback are in no list.
type Blocks struct {
	Lists []BlockSet `json:"lists"`
	// Partial means that the store is down, so that bans may be missing. A firewall should then remove none.
	Partial bool `json:"partial"`
}

// BlockSet is ranges that do not overlap.
type BlockSet struct {
	// Name is deny_list for the policy's, bans for operators' entries and bans that hold everywhere, web_bans, or scene_ and a scene's name.
	Name string `json:"name"`
	// Ports is empty for every port.
	Ports []int `json:"ports,omitempty"`
	// Cuts means that open connections to those ports should end too.
	Cuts    bool   `json:"cuts,omitempty"`
	Version string `json:"version"`
	// Unchanged means that the caller has this version.
	Unchanged bool    `json:"unchanged,omitempty"`
	Ranges    []Block `json:"ranges"`
}

// Block is one range.
type Block struct {
	Range netip.Prefix `json:"range"`
	// LeftMillis is zero for a permanent one. It is no time of day, so that clocks need not agree.
	LeftMillis int64 `json:"left_ms,omitempty"`
}

// Blocks returns the whole state, so that a firewall depends on no event.
func (s *Service) Blocks(ctx context.Context, q BlockQuery) (Blocks, error) {
	if q.Host != "" {
		firewall := nodes.Helper{Kind: nodes.Firewall, Host: fmt.Sprintf("%.100s", q.Host)}
		if q.Have == "" {
			firewall.Problem = firewall.Host + " is not in step yet"
		}
		s.node.NoteHelper(firewall)
	}
	have := strings.Split(q.Have, ",")
	isNew := func(list *blocks.List) bool { return !slices.Contains(have, list.Version) }
	ctx, cancel := context.WithTimeout(ctx, min(time.Duration(q.WaitSeconds)*time.Second, maxBlockWait))
	defer cancel()
	state := s.blocks.Await(ctx, func(state blocks.State) bool {
		return len(state.Lists) != len(have) || slices.ContainsFunc(state.Lists, isNew)
	})
	answer := Blocks{Partial: state.Partial}
	for _, list := range state.Lists {
		set := BlockSet{Name: list.Name, Ports: list.Ports, Cuts: list.Cuts, Version: list.Version, Unchanged: !isNew(list), Ranges: []Block{}}
		if isNew(list) {
			set.Ranges = s.running(list.Blocks)
		}
		answer.Lists = append(answer.Lists, set)
	}
	return answer, nil
}

func (s *Service) running(all []blocks.Block) []Block {
	now := s.node.Now()
	running := make([]Block, 0, len(all))
	for _, block := range all {
		if block.Until.IsZero() {
			running = append(running, Block{Range: block.Range})
		} else if left := block.Until.Sub(now).Milliseconds(); left > 0 {
			running = append(running, Block{Range: block.Range, LeftMillis: left})
		}
	}
	return running
}

// BlockList writes what is kept out of every port, one range a line. With a scene, it is what that scene's ports keep out besides.
func (s *Service) BlockList(ctx context.Context, scene string) (string, error) {
	state := s.blocks.Current(ctx)
	if state.Partial {
		return "", fmt.Errorf("%w: the list would be incomplete", store.ErrUnavailable)
	}
	named := s.node.Plan().Scenes[scene]
	lists := slices.DeleteFunc(slices.Clone(state.Lists), func(list *blocks.List) bool {
		if scene == "" {
			return list.Ports != nil
		}
		if list.Name == blocks.WebBans {
			return named == nil || !named.BansOnWeb()
		}
		return list.Name != "scene_"+scene
	})
	if len(lists) == 0 {
		return "", decision.Invalid("scene", "the policy has no scene %.70q with a firewall", scene)
	}
	s.node.NoteHelper(nodes.Helper{Kind: nodes.Router, Source: scene})
	var text []byte
	for _, block := range s.running(blocks.Merge(lists)) {
		text = append(subject.AppendRange(text, block.Range), '\n')
	}
	return string(text), nil
}
