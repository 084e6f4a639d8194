// Package selection writes decision functions as the files with which MPI
// libraries select algorithms, as C, and as commlab's own JSON. It reads the
// last and Open MPI's back.
package selection

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"commlab/internal/coll"
	"commlab/internal/coll/decide"
	"commlab/internal/files"
	"commlab/internal/hint"
)

// Decision is what a file holds.
type Decision struct {
	// Trees are for different collectives.
	Trees []*decide.Tree
	// Otherwise names the built-in decision that settles what the trees leave open, if the file implies one.
	Otherwise string
	// Note says where the decision came from.
	Note string
	// TunedRanks are the communicator sizes that were timed. An export is exact at these.
	TunedRanks []int
}

// branches lists each collective with its own tree, in the order of coll.Kind.
func (d *Decision) branches() []branch {
	var all []branch
	for _, t := range d.Trees {
		for _, kind := range t.Kinds {
			all = append(all, branch{kind, t.Root.For(kind)})
		}
	}
	slices.SortFunc(all, func(a, b branch) int { return cmp.Compare(a.kind, b.kind) })
	return all
}

type branch struct {
	kind coll.Kind
	root *decide.Node
}

// Format is a kind of file.
type Format struct {
	Name string
	// Library is the one that reads the file; nil if the file can name any algorithm.
	Library *Library

	extensions []string
	write      func(io.Writer, *Decision) error
}

// Formats are all that can be written.
var Formats = []*Format{
	{Name: "commlab", extensions: []string{".json"}, write: writeJSON},
	{Name: "openmpi", Library: openMPI, extensions: []string{".rules", ".conf"}, write: writeOpenMPI},
	{Name: "mpich", Library: mpich, write: writeMPICH},
	{Name: "c", extensions: []string{".c", ".h"}, write: writeC},
}

func formatNames() []string {
	var names []string
	for _, f := range Formats {
		names = append(names, f.Name)
	}
	return names
}

// ParseFormat finds a format by name.
func ParseFormat(name string) (*Format, error) {
	if name == "json" {
		return Formats[0], nil
	}
	if i := slices.Index(formatNames(), name); i >= 0 {
		return Formats[i], nil
	}
	return nil, hint.Unknown("format", name, formatNames())
}

// FormatOf goes by a path's extension.
func FormatOf(path string) (*Format, error) {
	for _, f := range Formats {
		if slices.Contains(f.extensions, strings.ToLower(filepath.Ext(path))) {
			return f, nil
		}
	}
	return nil, fmt.Errorf("cannot tell the format of %q from its name; pass format= (choose from %s)", path, strings.Join(formatNames(), ", "))
}

// Write writes the file whole or not at all. It refuses a method that the format's library lacks.
func (f *Format) Write(path string, d *Decision) error {
	for _, b := range d.branches() {
		for _, label := range b.root.Regions() {
			method, err := label.Method(b.kind)
			if err != nil {
				return err
			}
			if label.Custom != nil {
				return fmt.Errorf("the decision chooses %s, a function of yours, which a file cannot hold", label.Algorithm)
			}
			if method.Algorithm != nil && !f.Library.Has(b.kind, method) {
				return fmt.Errorf("%s cannot be told to use %s for %s", f.Library.Name, method, b.kind)
			}
		}
	}
	return files.Write(path, func(w io.Writer) error { return f.write(w, d) })
}

// Read reads commlab's JSON or Open MPI's rules, whichever the file holds.
func Read(path string) (d *Decision, warnings []string, err error) {
	text, err := files.ReadText(path)
	if err != nil {
		return nil, nil, err
	}
	if strings.HasPrefix(strings.TrimSpace(text), "{") || strings.Contains(text, `"`+jsonFormat.Name+`"`) {
		d, err = parseJSON(path, text)
		return d, nil, err
	}
	return parseOpenMPI(path, text)
}

// Library says what an MPI library can be told. The nil Library can be told anything.
type Library struct {
	Name string

	has   func(coll.Kind, coll.Method) bool
	own   func(coll.Kind) []coll.Method
	runs  func(*coll.Call, coll.Method) (coll.Method, bool)
	scale func(coll.Kind) scale
}

// Has reports whether a file can select the method.
func (l *Library) Has(kind coll.Kind, m coll.Method) bool { return l == nil || l.has(kind, m.Normal()) }

// Own lists methods of the library that tuning might not try, as their parameters are unusual.
func (l *Library) Own(kind coll.Kind) []coll.Method {
	if l == nil || l.own == nil {
		return nil
	}
	return l.own(kind)
}

// Runs is the method of commlab's that does what the library does when its file
// selects m for a call, and false if there is none.
func (l *Library) Runs(call *coll.Call, m coll.Method) (coll.Method, bool) {
	if l == nil || l.runs == nil {
		return m, true
	}
	return l.runs(call, m)
}

// KnowsSize reports whether the choice for a collective can depend on its size.
func (l *Library) KnowsSize(kind coll.Kind) bool {
	return decide.KnowsSize(kind) && (l == nil || l.scale(kind) != blind)
}

// scale is what a library means by a collective's message size.
type scale uint8

const (
	blind   scale = iota // nothing that depends on the count
	bySize               // commlab's size
	byTotal              // that times the ranks
)

// comment keeps a user's text on one line, and from ending a C comment.
func comment(text string) string {
	return strings.ReplaceAll(strings.Join(strings.Fields(text), " "), "*/", "* /")
}
