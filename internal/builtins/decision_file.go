package builtins

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"commlab/internal/coll/decide"
	"commlab/internal/formats/selection"
	"commlab/internal/study/tune"
)

func init() {
	decisionClass.method(doc{
		signature: "save(path, format=None)",
		help: "Writes the decision, with all its collectives, as `\"openmpi\"` dynamic rules, `\"mpich\"` JSON, `\"c\"` source or `\"commlab\"` JSON. " +
			"The endings `.rules`, `.c`, `.h` and `.json` imply the format; `.json` is commlab's own. " +
			"For a library it first tunes again among only the methods that the library's file can select, as `tune(..., target=)` does.",
		example: exampleDecision + "d.save(\"bcast.rules\", format = \"openmpi\")\nd.save(\"bcast.json\")",
	}, (*decisionValue).save)
	declare(tuningGroup, doc{
		signature: "read_decision(path)",
		help: "Reads a decision from commlab's JSON or from an Open MPI rules file. What Open MPI's rules leave open goes to Open MPI's own choice. " +
			"A file that Open MPI would silently drop is an error that names the line.",
		example: exampleDecision + "d.save(\"bcast.rules\")\nprint(read_decision(\"bcast.rules\").rules)",
	}, readDecision)
}

func readDecision(c call) (starlark.Value, error) {
	var path string
	if err := c.unpack(&path); err != nil {
		return nil, err
	}
	file, warnings, err := selection.Read(path)
	if err != nil {
		return nil, err
	}
	warnAll(c, warnings)
	d := &decisionValue{}
	for _, tree := range file.Trees {
		d.parts = append(d.parts, &decisionPart{tree: tree, file: file})
	}
	return d, nil
}

func (d *decisionValue) save(c call) (starlark.Value, error) {
	var path, name string
	if err := cmp.Or(c.unpack(&path, &name), d.needTree()); err != nil {
		return nil, err
	}
	format, err := selection.FormatOf(path)
	if name != "" {
		format, err = selection.ParseFormat(name)
	}
	if err != nil {
		return nil, err
	}
	var file selection.Decision
	var notes []string
	for _, part := range d.parts {
		kinds := part.tree.Kinds
		if part, err = part.within(c, format.Library); errors.Is(err, tune.ErrNoChoice) && len(d.parts) > 1 {
			c.warn("left out %s: %v", joinKinds(kinds), err)
			continue
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", joinKinds(kinds), err)
		}
		file.Trees, notes = append(file.Trees, part.tree), append(notes, part.note())
		if part.file != nil {
			file.Otherwise, file.TunedRanks = part.file.Otherwise, append(file.TunedRanks, part.file.TunedRanks...)
			continue
		}
		for _, ranks := range decide.Coordinates(part.tuning.study.Places, decide.Ranks) {
			file.TunedRanks = append(file.TunedRanks, int(ranks))
		}
	}
	file.Note, file.TunedRanks = strings.Join(slices.Compact(notes), "; "), ascending(file.TunedRanks)
	return starlark.None, format.Write(path, &file)
}

// within is the part tuned again among a library's methods. Times that were simulated before are not simulated again.
func (p *decisionPart) within(c call, library *selection.Library) (*decisionPart, error) {
	if library == nil || p.tuning == nil || p.tuning.study.Library == library {
		return p, nil
	}
	t := *p.tuning
	t.study.Library = library
	d, err := t.decide(c)
	if err != nil {
		return nil, err
	}
	return d.parts[0], nil
}
