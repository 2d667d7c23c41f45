// Package policyfile reads and writes policies as YAML. JSON is read too.
//
// A bad policy is reported as [policy.Problems]: each has the file, the line,
// the key and the fix.
package policyfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/iplock/iplock/internal/base/netlist"
	"github.com/iplock/iplock/policy"
)

const maxSize = 1 << 20

// Load reads and validates a policy file. List files that it names are relative to it.
func Load(path string) (policy.Policy, error) {
	file, err := os.Open(path)
	if err != nil {
		return policy.Policy{}, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxSize+1))
	if err != nil {
		return policy.Policy{}, err
	}
	p, problems := parse(data, false)
	for i := range problems {
		problems[i].File = path
	}
	if len(problems) > 0 {
		return policy.Policy{}, problems
	}
	anchorFiles(&p, filepath.Dir(path))
	return p, nil
}

// Parse reads and validates a policy of at most 1 MiB.
func Parse(data []byte) (policy.Policy, error) { return resultOf(parse(data, false)) }

// ParseStored is Parse for a policy that is in force already. It takes every
// undeclared attribute as meant, even one that looks like a slip for another name.
func ParseStored(data []byte) (policy.Policy, error) { return resultOf(parse(data, true)) }

func resultOf(p policy.Policy, problems policy.Problems) (policy.Policy, error) {
	if len(problems) > 0 {
		return policy.Policy{}, problems
	}
	return p, nil
}

func declareAll(p *policy.Policy) {
	for _, name := range p.Undeclared() {
		if p.Attributes == nil {
			p.Attributes = map[string]policy.Attribute{}
		}
		p.Attributes[name] = policy.Attribute{}
	}
}

func parse(data []byte, stored bool) (policy.Policy, policy.Problems) {
	if len(data) > maxSize {
		return policy.Policy{}, policy.Problems{{Message: "the policy is over 1 MiB", Fix: "move long address lists to list files"}}
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil {
		return policy.Policy{}, policy.Problems{{Message: fmt.Sprintf("the policy is not text: %v", err), Fix: "save it as UTF-8"}}
	}
	d := newDecoder()
	d.isStored = stored
	p := d.document(string(text))
	if stored {
		declareAll(&p)
	}
	if len(d.problems) == 0 {
		d.problems, _ = errors.AsType[policy.Problems](p.Validate())
		for i := range d.problems {
			d.problems[i].Line = d.lineOf(d.problems[i].Key)
		}
	}
	slices.SortStableFunc(d.problems, func(a, b policy.Problem) int { return a.Line - b.Line })
	return p, d.problems
}

func anchorFiles(p *policy.Policy, dir string) {
	anchored := func(file string) string {
		if file == "" || filepath.IsAbs(file) || netlist.IsURL(file) {
			return file
		}
		return filepath.Join(dir, file)
	}
	lists := [][]string{p.Lists.AllowFiles, p.Lists.DenyFiles, p.ClientIP.TrustedProxyFiles}
	for _, files := range p.NetworkFiles {
		lists = append(lists, files)
	}
	for _, files := range lists {
		for i, file := range files {
			files[i] = anchored(file)
		}
	}
	p.Geo.ASNFile = anchored(p.Geo.ASNFile)
	p.Geo.CountryFile = anchored(p.Geo.CountryFile)
	for name, attribute := range p.Attributes {
		attribute.Table = anchored(attribute.Table)
		p.Attributes[name] = attribute
	}
}
