package backup

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/iplock/iplock/internal/attempt"
	"github.com/iplock/iplock/internal/ledger"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/store"
)

// Networks are those that are familiar to one spelling of an account.
type Networks struct {
	// Key is that of the account's record.
	Key      string       `json:"key"`
	Spelling uint64       `json:"spelling,omitempty"`
	Members  []store.Mark `json:"members"`
	Expires  int64        `json:"expires"`
}

func (f *File) addNetworks(ctx context.Context, core *node.Core, progress Progress) error {
	read := 0
	for _, scene := range core.Plan().Scenes {
		if scene.Attempts == nil || !scene.Attempts.HasFamiliar {
			continue
		}
		for _, kind := range slices.Compact([]*plan.RecordKind{scene.Attempts.Home, scene.Attempts.Account}) {
			err := core.Engine.Ledger.Scan(ctx, kind, func(subjects []string) error {
				reads := make([]ledger.Edit, len(subjects))
				for i, who := range subjects {
					reads[i] = ledger.Edit{Kind: kind, Subject: who, Change: func(r *attempt.Record) { f.addNetworksOf(kind, who, r) }}
				}
				read += len(reads)
				progress(read)
				return core.Engine.Ledger.ReadRows(reads...)
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *File) addNetworksOf(kind *plan.RecordKind, who string, r *attempt.Record) {
	bySpelling := map[uint64][]store.Mark{}
	for _, m := range r.Networks() {
		bySpelling[m.Spelling] = append(bySpelling[m.Spelling], store.Mark{Value: m.Value, At: m.At})
	}
	for _, spelling := range slices.Sorted(maps.Keys(bySpelling)) {
		members := bySpelling[spelling]
		f.Networks = append(f.Networks, Networks{Key: kind.KeyPrefix + who, Spelling: spelling, Members: members, Expires: members[len(members)-1].At + kind.NetworkLife})
	}
}

func (f *File) restoreNetworks(core *node.Core, progress Progress) error {
	var edits []ledger.Edit
	for _, saved := range f.Networks {
		kind := core.Plan().KindOfKey(saved.Key)
		if kind == nil { // they wait for a policy that has their scene
			kind = &plan.RecordKind{Kind: attempt.Kind{
				Timeout: time.Hour.Milliseconds(), Retention: core.Plan().Retention.Milliseconds(),
				Networks: maxMembers, NetworkLife: saved.Expires - saved.Members[len(saved.Members)-1].At,
			}}
		}
		edits = append(edits, ledger.Edit{Kind: kind, Subject: saved.Key[len(kind.KeyPrefix):], Change: func(r *attempt.Record) {
			for _, m := range saved.Members {
				r.Remember(attempt.Member{Spelling: saved.Spelling, Value: m.Value, At: m.At})
			}
		}})
	}
	written := 0
	for some := range slices.Chunk(edits, pageSize) {
		if err := core.Engine.Ledger.EditStored(some...); err != nil {
			return err
		}
		written += len(some)
		progress(written)
	}
	return nil
}
