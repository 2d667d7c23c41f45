// Package policyfile reads and writes policies as YAML. JSON is read too.
//
// A bad policy is reported as [policy.Problems]: each has the file, the line,
// the key and the fix.
package policyfile

import (
	"errors"
	"path/filepath"

	"github.com/iplock/iplock/internal/base/netlist"
	"github.com/iplock/iplock/internal/yamlfile"
	"github.com/iplock/iplock/policy"
)

// Load reads and validates a policy file. List files that it names are relative to it.
func Load(path string) (policy.Policy, error) {
	data, err := yamlfile.Read(path)
	if err != nil {
		return policy.Policy{}, err
	}
	p, problems := parse(path, data, false)
	if len(problems) > 0 {
		return policy.Policy{}, problems
	}
	anchorFiles(&p, filepath.Dir(path))
	return p, nil
}

// Parse reads and validates a policy of at most 1 MiB.
func Parse(data []byte) (policy.Policy, error) { return resultOf(parse("", data, false)) }

// ParseStored is Parse for a policy that is in force already. It takes every
// undeclared attribute as meant, even one that looks like a slip for another name.
func ParseStored(data []byte) (policy.Policy, error) { return resultOf(parse("", data, true)) }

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

func parse(path string, data []byte, stored bool) (p policy.Policy, problems policy.Problems) {
	lines, problems := yamlfile.Kind{Name: "policy", IsStored: stored}.Decode(data, &p)
	if stored {
		declareAll(&p)
	}
	switch {
	case len(problems) > 0:
	case len(lines) == 0:
		problems = policy.Problems{{Message: "the policy is empty", Fix: "`iplock policy default` prints one to start from"}}
	default:
		problems, _ = errors.AsType[policy.Problems](p.Validate())
	}
	lines.Locate(path, problems)
	return p, problems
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
