package adminapi

import (
	"context"
	"net/http"

	"github.com/iplock/iplock/internal/front/rest"
	"github.com/iplock/iplock/internal/operator/backup"
	"github.com/iplock/iplock/internal/operator/console"
)

// maxBody allows for a policy of 1 MiB, escaped.
const maxBody = 4 << 20

// maxRestoreBody allows for the largest backup, in base64.
const maxRestoreBody = 2 * backup.MaxSize

// Handler serves the console at /, the API under /v1/ and its description at
// /openapi.json. Under [http.StripPrefix] it can be mounted anywhere.
func (s *Service) Handler() http.Handler {
	r := routes{rest.New("iplock admin", "/openapi.json", maxBody), s.auth}
	const get, post = http.MethodGet, http.MethodPost
	type (
		bySubject struct {
			Subject string `json:"subject"`
		}
		byEffect struct {
			Effect Effect `json:"effect"`
		}
		byVersion struct {
			Version int `json:"version"`
		}
		list struct {
			Text string `json:"text"`
		}
		history struct {
			Versions []Version `json:"versions"`
		}
		nothing = struct{}
	)
	add(r, get, "overview", RoleViewer, "Traffic, nodes and store health.", func(ctx context.Context, _ nothing) (Overview, error) { return s.Overview(ctx) })
	add(r, get, "status", RoleViewer, "Look up a subject or a reference.", func(ctx context.Context, in bySubject) (Status, error) { return s.Status(ctx, in.Subject) })
	add(r, get, "search", RoleViewer, "Look up whatever a person types.", func(ctx context.Context, in bySubject) (Status, error) { return s.Search(ctx, in.Subject) })
	add(r, get, "why", RoleViewer, "Every cause that refuses a person, by his account and his address or reference.", s.Why)
	add(r, post, "let-in", RoleSupport, "End those causes.", s.LetIn)
	add(r, get, "timeline", RoleViewer, "All the attempts of an account or an address.", func(ctx context.Context, in bySubject) (Timeline, error) { return s.Timeline(ctx, in.Subject) })
	add(r, post, "revoke", RoleSupport, "Make strangers of an account's devices and networks.", s.Revoke)
	add(r, post, "review/extend", RoleAdmin, "Make a rule's ban longer, where it holds.", s.Extend)
	add(r, post, "policy/impact", RoleAdmin, "Show whom an edit would have refused.", s.Impact)
	add(r, get, "scenes", RoleViewer, "The scenes and rules in force.", func(ctx context.Context, _ nothing) (Scenes, error) { return s.Scenes(ctx), nil })
	add(r, get, "attacks", RoleViewer, "The attacks of the last 30 days.", func(ctx context.Context, _ nothing) (Attacks, error) { return s.Attacks(ctx) })
	r.api.HandleText(rest.Route{Method: get, Path: "/v1/attacks.csv", Summary: "The same as CSV. Role: viewer.", TextType: "text/csv", Authorize: s.auth.requires(RoleViewer)},
		func(r *http.Request) (string, error) {
			attacks, err := s.Attacks(r.Context())
			return attacks.CSV(), err
		})
	add(r, get, "attacks/logins", RoleViewer, "The strangers' logins during an attack.", s.StrangerLogins)
	add(r, post, "attacks/revoke", RoleSupport, "Revoke the clients of the accounts that those logins were to.", s.RevokeStrangers)
	add(r, post, "invite", RoleSupport, "Make a link that lets a locked-out owner in.", s.Invite)
	add(r, get, "shadow", RoleViewer, "Whom shadow mode would have refused.", func(ctx context.Context, _ nothing) (ShadowReport, error) { return s.Shadow(ctx) })
	add(r, get, "review", RoleViewer, "The long bans that await a look.", func(ctx context.Context, _ nothing) (ReviewQueue, error) { return s.Review(ctx) })
	add(r, post, "unban/preview", RoleSupport, "Show what an unban would end.", s.PreviewUnban)
	add(r, post, "suspects/deal", RoleSupport, "Mark a suspect as dealt with, and perhaps revoke its clients.", s.DealWith)
	add(r, post, "erase", RoleAdmin, "Erase what is kept about an account.", s.Erase)
	add(r, post, "entries/preview", RoleAdmin, "Show what an entry would replace.", s.PreviewChange)
	add(r, post, "policy/merge", RoleAdmin, "Preview an edit, with what others changed since.", s.Merge)
	add(r, get, "bans", RoleViewer, "List running bans.", s.Bans)
	add(r, get, "blocks", RoleViewer, "The addresses that a firewall should keep out.", s.Blocks)
	r.api.HandleText(rest.Route{Method: get, Path: "/v1/blocks.txt", Summary: "The same as a plain list; ?scene= gives that scene's. Role: viewer.", Authorize: s.auth.requires(RoleViewer)},
		func(r *http.Request) (string, error) { return s.BlockList(r.Context(), r.URL.Query().Get("scene")) })
	add(r, post, "unban", RoleSupport, "Clear a subject's bans, counts and levels.", s.Unban)
	add(r, post, "forget", RoleSupport, "Forget an account's familiar networks.", s.Forget)
	add(r, get, "suspects", RoleViewer, "List logins that may be takeovers.", s.Suspects)
	add(r, get, "entries", RoleViewer, "List entries.", s.Entries)
	add(r, post, "entries", RoleAdmin, "Ban, allow, deny, raise a limit, or mark as shared.", s.Put)
	add(r, post, "entries/remove", RoleAdmin, "Remove an entry.", s.remove)
	add(r, post, "entries/import", RoleAdmin, "Add a list of addresses.", s.Import)
	add(r, get, "entries/export", RoleViewer, "Write a list of addresses.", func(ctx context.Context, in byEffect) (list, error) {
		text, err := s.Export(ctx, in.Effect)
		return list{text}, err
	})
	add(r, get, "audit", RoleViewer, "Read the audit trail.", s.Audit)
	add(r, get, "policy", RoleViewer, "The policy in force.", func(ctx context.Context, _ nothing) (Version, error) { return s.Policy(ctx) })
	add(r, get, "policy/version", RoleViewer, "One version.", func(ctx context.Context, in byVersion) (Version, error) { return s.Version(ctx, in.Version) })
	add(r, get, "policy/history", RoleViewer, "The last 100 versions.", func(ctx context.Context, _ nothing) (history, error) {
		versions, err := s.History(ctx)
		return history{versions}, err
	})
	add(r, post, "policy/preview", RoleAdmin, "Validate an edit and show its diff.", s.Preview)
	add(r, post, "policy", RoleAdmin, "Store a new version.", s.Apply)
	add(r, post, "policy/rollback", RoleAdmin, "Store an earlier version again.", s.Rollback)
	add(r, post, "keys/rotate", RoleAdmin, "Add a signing key.", func(ctx context.Context, in Rotation) (nothing, error) { return nothing{}, s.RotateKeys(ctx, in) })
	add(r, post, "backup", RoleAdmin, "Make a backup.", func(ctx context.Context, _ nothing) (Backup, error) { return s.Backup(ctx) })
	addWithin(r, maxRestoreBody, post, "restore", RoleAdmin, "Add a backup to the store.", s.Restore)

	rest.Handle(r.api, rest.Route{Method: post, Path: "/v1/session", Summary: "Trade a token for the console's cookie."}, s.auth.signIn)
	rest.Handle(r.api, rest.Route{Method: get, Path: "/v1/session/ways", Summary: "How else to sign in."}, s.auth.ways)
	rest.Handle(r.api, rest.Route{Method: post, Path: "/v1/session/end", Summary: "Sign out."}, s.auth.signOut)
	rest.Handle(r.api, rest.Route{Method: get, Path: "/v1/session", Summary: "Who is calling."},
		func(r *http.Request, _ *nothing) (caller, error) { return s.auth.identify(r) })
	return console.Handler(r.api)
}

type routes struct {
	api  *rest.API
	auth *authenticator
}

func add[In, Out any](r routes, method, path string, least Role, summary string, call func(context.Context, In) (Out, error)) {
	addWithin(r, maxBody, method, path, least, summary, call)
}

// addWithin is [add] for a route with a limit of its own on the body.
func addWithin[In, Out any](r routes, bodyLimit int64, method, path string, least Role, summary string, call func(context.Context, In) (Out, error)) {
	route := rest.Route{Method: method, Path: "/v1/" + path, Summary: summary + " Role: " + string(least) + ".", Authorize: r.auth.requires(least), MaxBody: bodyLimit}
	rest.Handle(r.api, route, func(r *http.Request, in *In) (out Out, err error) {
		if err := permitInput(r.Context(), least, *in); err != nil {
			return out, err
		}
		return call(r.Context(), *in)
	})
}
