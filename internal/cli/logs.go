package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/iplock/iplock/internal/base/plural"
	"github.com/iplock/iplock/internal/logs"
	"github.com/iplock/iplock/internal/logs/replay"
	"github.com/iplock/iplock/policy"
	"github.com/iplock/iplock/policyfile"
)

const maxLogs = 1000

const logsHelp = `

LOG is in a format that iplock formats lists, or in your own, perhaps inside syslog, the journal or a container's log.
It may be gzipped, or - for standard input. Rotated files can be named in any order.`

// logFlags are the flags of a command that reads logs.
type logFlags struct {
	formatFlags
	policyFile string
	asJSON     bool
}

func (f *logFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.policyFile, "policy", "", "policy `file` (default: the built-in policy)")
	f.formatFlags.register(cmd)
	flags.IntVar(&f.Year, "year", 0, "the year in which a syslog without years starts (default: the latest that is not in the future)")
	flags.BoolVar(&f.asJSON, "json", false, "print JSON")
	cmd.Args = cobra.MatchAll(cobra.RangeArgs(1, maxLogs), func(*cobra.Command, []string) error {
		if len(f.FormatFiles) > 0 { // a fault in that is not one of the command line
			return nil
		}
		_, err := f.load()
		return err
	})
}

func loadPolicy(path string) (replay.Named, error) {
	if path == "" {
		return replay.Named{Name: "the built-in policy", Policy: policy.Default()}, nil
	}
	p, err := policyfile.Load(path)
	return replay.Named{Name: path, Policy: p}, err
}

// checkScenes returns an error if a format of the operator's names a scene that the policy lacks.
func (f *logFlags) checkScenes(p replay.Named) error {
	formats, err := f.load()
	for _, name := range formats.OwnScenes() {
		if p.Scenes[name].Count != policy.Failures {
			return fmt.Errorf("--format-file: %s has no scene %.70q that counts failures: add it", p.Name, name)
		}
	}
	return err
}

// input reads the logs. On a terminal one progress bar spans the given number of readings.
func (f *logFlags) input(cmd *cobra.Command, paths []string, passes int) replay.Input {
	bar := newProgress(cmd, passes)
	return func(visit func(*logs.Event)) ([]logs.FileReport, error) {
		var sources []logs.Source
		var seen []os.FileInfo
		var size int64
		for i, path := range paths {
			if path == "-" && !slices.Contains(paths[:i], path) {
				sources = append(sources, logs.Source{Name: "standard input", Reader: cmd.InOrStdin()})
				continue
			}
			file, err := os.Open(path)
			if err != nil {
				return nil, err
			}
			defer file.Close()
			info, err := file.Stat()
			if err != nil || slices.ContainsFunc(seen, func(other os.FileInfo) bool { return os.SameFile(info, other) }) {
				return nil, cmp.Or(err, fmt.Errorf("%s is named twice", path))
			}
			sources = append(sources, logs.Source{Name: path, Reader: file})
			seen = append(seen, info)
			size += info.Size()
		}
		bar.beginPass(size, len(seen) == len(paths))
		defer bar.endPass()
		for i := range sources {
			sources[i].Reader = interruptible{cmd.Context(), io.TeeReader(sources[i].Reader, bar)}
		}
		return logs.Read(sources, f.Options, visit)
	}
}

type interruptible struct {
	ctx    context.Context
	reader io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.reader.Read(p)
}

func printFiles(cmd *cobra.Command, files []logs.FileReport) {
	for _, f := range files {
		cmd.Printf("%s (%s): %s; %d used, %d without an event, %d skipped\n", plain(f.Name), f.Format, plural.Of(f.Lines, "line"), f.Used, f.Ignored, f.Skipped)
		for _, skip := range f.Reasons {
			lines := strings.ReplaceAll(strings.Trim(fmt.Sprint(skip.Lines), "[]"), " ", ", ")
			if more := skip.Count - len(skip.Lines); more > 0 {
				lines += fmt.Sprintf(" and %d more", more)
			}
			cmd.Printf("  line %s: %s\n", lines, plain(skip.String()))
		}
	}
}
