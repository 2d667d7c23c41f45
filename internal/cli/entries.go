package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/iplock/iplock/internal/base/plural"
	"github.com/iplock/iplock/internal/operator/adminapi"
)

// durationFlag takes days too.
type durationFlag struct{ *adminapi.Duration }

func (durationFlag) Type() string { return "duration" }

func (f durationFlag) Set(text string) error { return f.UnmarshalText([]byte(text)) }

func (f durationFlag) String() string {
	if f.Duration == nil || *f.Duration == 0 {
		return ""
	}
	return f.Duration.String()
}

// entryFlags are those of a command that adds, removes and lists one effect.
type entryFlags struct {
	adminapi.Change
	remove, export bool
	importFile     string
}

func entryCommand(effect adminapi.Effect, cmd *cobra.Command) (*cobra.Command, *entryFlags) {
	f := &entryFlags{Change: adminapi.Change{Effect: effect}}
	cmd.Flags().Var(durationFlag{&f.For}, "for", "how long, such as 1h or 7d (default: for good)")
	cmd.Flags().StringVar(&f.Reason, "reason", "", "`text` kept with the entry and in the audit trail")
	if effect != adminapi.EffectBan {
		cmd.Args = cobra.MaximumNArgs(1)
		cmd.Flags().BoolVar(&f.remove, "remove", false, "remove the entry")
	}
	return adminCommand(cmd, f.run), f
}

func banCommand() *cobra.Command {
	cmd, f := entryCommand(adminapi.EffectBan, &cobra.Command{
		Use: "ban SUBJECT", Short: "Refuse a subject everywhere or in one scene, for a time or for good", Args: cobra.ExactArgs(1),
		Long: "Refuse a subject everywhere or in one scene, for a time or for good." + subjectHelp, Example: `  iplock ban 203.0.113.7 --for 1h --reason "scraping"`,
	})
	cmd.Flags().StringVar(&f.Scene, "scene", "", "the only `scene` to refuse it in")
	return cmd
}

func listCommand(effect adminapi.Effect, short string) *cobra.Command {
	cmd, f := entryCommand(effect, &cobra.Command{
		Use: string(effect) + " [ADDRESS|CIDR]", Short: short, Long: short + ". Without an address, list the entries.",
		Example: fmt.Sprintf("  iplock %[1]s 192.0.2.0/24 --for 7d --reason \"a note\"\n  iplock %[1]s --export > list.txt\n  iplock %[1]s --import list.txt", effect),
	})
	cmd.Flags().StringVar(&f.importFile, "import", "", "add the addresses of a list `file`, or - for standard input")
	cmd.Flags().BoolVar(&f.export, "export", false, "print the entries as a list file")
	cmd.MarkFlagsMutuallyExclusive("import", "export", "remove")
	return cmd
}

func overrideCommand() *cobra.Command {
	cmd, f := entryCommand(adminapi.EffectLimit, &cobra.Command{
		Use: "override [SUBJECT]", Short: "Give one subject a higher limit for a while",
		Long:    "Give one subject a higher limit for a while. Without a subject, list the overrides." + subjectHelp,
		Example: "  iplock override 203.0.113.7 --scene api --rule reads --limit 1000 --for 24h",
	})
	cmd.Flags().Lookup("for").Usage = "how long, such as 1h or 7d"
	cmd.Flags().StringVar(&f.Scene, "scene", "", "the `scene` whose limit is raised")
	cmd.Flags().StringVar(&f.Rule, "rule", "", "only this `rule` (default: each that counts the subject)")
	cmd.Flags().IntVar(&f.Limit, "limit", 0, "the higher limit")
	return cmd
}

func (f *entryFlags) run(cmd *cobra.Command, c *adminClient, args []string) error {
	ctx := cmd.Context()
	switch {
	case len(args) > 0 && f.export:
		return usagef("--export prints to standard output, and takes no address or file")
	case len(args) > 0 && f.importFile != "":
		return usagef("--import takes one file, and no address")
	case f.importFile != "":
		return f.runImport(cmd, c)
	case f.export:
		list, err := get[map[string]string](ctx, &c.client, "entries/export", adminapi.EntryQuery{Effect: f.Effect})
		return show(cmd, c.asJSON, list, err, func() { cmd.Print(list["text"]) })
	case len(args) == 0 && (f.remove || f.Change != adminapi.Change{Effect: f.Effect}):
		return usagef("name the subject")
	case len(args) == 0:
		return f.runList(cmd, c)
	}
	f.Subject = args[0]
	if f.remove {
		removed, err := post[adminapi.Changed](ctx, &c.client, "entries/remove", f.Change)
		return show(cmd, c.asJSON, removed, err, func() { cmd.Println(plain(removed.Message)) })
	}
	added, err := post[adminapi.Changed](ctx, &c.client, "entries", f.Change)
	return show(cmd, c.asJSON, added, err, func() {
		printEntries(cmd, "", []adminapi.Entry{added.Entry})
		cmd.Println(plain(added.Message))
	})
}

func (f *entryFlags) runList(cmd *cobra.Command, c *adminClient) error {
	all := adminapi.EntryPage{Entries: []adminapi.Entry{}}
	for q, more := (adminapi.EntryQuery{Effect: f.Effect, Limit: 1000}), true; more; more = q.Cursor != "" {
		page, err := get[adminapi.EntryPage](cmd.Context(), &c.client, "entries", q)
		if err != nil {
			return err
		}
		all.Entries = append(all.Entries, page.Entries...)
		all.Total = page.Total
		q.Cursor = page.Next
	}
	return show(cmd, c.asJSON, all, nil, func() {
		printEntries(cmd, "", all.Entries)
		if all.Total == 0 {
			cmd.Println("No entries.")
		}
	})
}

func (f *entryFlags) runImport(cmd *cobra.Command, c *adminClient) error {
	text, err := readText(cmd, f.importFile)
	if err != nil {
		return err
	}
	done, err := post[adminapi.Imported](cmd.Context(), &c.client, "entries/import", adminapi.Import{Effect: f.Effect, Text: text, For: f.For, Reason: f.Reason})
	err = show(cmd, c.asJSON, done, err, func() {
		cmd.Println(plain(done.Message))
		for _, problem := range done.Problems {
			cmd.PrintErrln(plain(problem))
		}
	})
	if err == nil && done.BadLines > 0 {
		return fmt.Errorf("%s skipped", plural.Of(done.BadLines, "bad line"))
	}
	return err
}

func printEntries(cmd *cobra.Command, before string, entries []adminapi.Entry) {
	var rows [][]string
	for _, e := range entries {
		effect := string(e.Effect)
		if e.Limit > 0 {
			effect = fmt.Sprintf("limit %d in %s %s", e.Limit, e.Scene, e.Rule)
		}
		rows = append(rows, []string{effect, readable(e.Subject), timeLeft(e.Until, "for good"), cmp.Or(e.Operator, "iplock"), e.Reason})
	}
	printTable(cmd, before+"ENTRY|SUBJECT|TIME LEFT|BY|REASON", rows)
}

func rotateKeysCommand() *cobra.Command {
	var r adminapi.Rotation
	cmd := &cobra.Command{Use: "rotate-keys", Short: "Sign device tokens and challenges with a new key", Args: cobra.NoArgs}
	cmd.Flags().BoolVar(&r.Revoke, "revoke", false, "void every token that the older keys signed")
	cmd.Flags().StringVar(&r.Reason, "reason", "", "`text` for the audit trail")
	return adminCommand(cmd, func(cmd *cobra.Command, c *adminClient, _ []string) error {
		done, err := post[struct{}](cmd.Context(), &c.client, "keys/rotate", r)
		return show(cmd, c.asJSON, done, err, func() { cmd.Println("A new key is in use.") })
	})
}
