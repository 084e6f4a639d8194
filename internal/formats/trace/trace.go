// Package trace replays sequences of MPI calls: the recordings of `commlab record`,
// and SimGrid's time-independent traces.
//
// Each format has a source, which gives a rank's lines as calls. Opening a [Trace]
// reads all of them once (survey.go), to check them and to learn what one rank's
// file does not say in time, such as a communicator's members. A run then plays
// them (player.go), from memory if they are few (kept.go), and otherwise from disk.
package trace

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"commlab/internal/files"
	"commlab/internal/files/inputs"
)

// Trace is a checked trace. It is only read, so runs may share it.
type Trace struct {
	Nodes    []int32 // each rank's node, numbered from 0; nil if the trace does not say
	Partial  bool    // the job was killed, so ranks may end in mid-conversation
	Elapsed  float64 // seconds from MPI_Init to MPI_Finalize while recording; 0 if unknown
	Calls    int64
	Warnings []string

	path   string
	open   func(rank int) source
	ranks  []rankSurvey
	groups []*group
	places map[address]place // nil if the format has no sites
	parts  []rankPart        // nil unless it is only a part; see part.go

	mergesThreads bool // see threads.go
}

// Ranks is the size of the job.
func (t *Trace) Ranks() int { return len(t.ranks) }

func rankFile(directory string, rank int) string {
	return filepath.Join(directory, "rank-"+strconv.Itoa(rank)+".txt")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func isFileOfSize(path string, size int64) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Size() == size
}

// OpenRecording reads the directory that `commlab record` wrote.
func OpenRecording(ctx context.Context, directory string) (*Trace, error) {
	ranks, err := recordedRanks(directory)
	if err != nil {
		return nil, err
	}
	t, err := OpenText(ctx, directory, ranks, func(rank int) *files.Scanner { return reopenLines(rankFile(directory, rank)) })
	if err != nil {
		return nil, err
	}
	var addresses []address
	for _, r := range t.ranks {
		addresses = slices.AppendSeq(addresses, maps.Values(r.sites))
	}
	t.places, err = locate(directory, slices.DeleteFunc(addresses, func(a address) bool { return a.offset == namedSite }))
	return t, err
}

// OpenText reads a recording whose ranks' lines come from elsewhere, as from another format. Each call of lines starts afresh.
func OpenText(ctx context.Context, path string, ranks int, lines func(rank int) *files.Scanner) (*Trace, error) {
	open := func(rank int) *recording { return newRecording(lines(rank)) }
	t := &Trace{path: path, places: map[address]place{}, open: func(rank int) source { return open(rank) }}
	s, err := t.survey(ctx, ranks)
	if errors.Is(err, errUnmergedThreads) {
		t = &Trace{path: path, places: t.places, mergesThreads: true}
		if t.open, err = mergingThreads(ctx, ranks, open); err == nil {
			s, err = t.survey(ctx, ranks)
		}
	}
	if err != nil {
		return nil, err
	}
	if s.threads {
		if err := t.findBufferedCalls(ctx); err != nil {
			return nil, err
		}
	}
	t.Warnings = s.warnings()
	return t, nil
}

// SaveSites stores the call sites' files and lines in a recording, which then
// shows them even where the program is not at hand.
func (t *Trace) SaveSites() error { return writeSites(t.path, t.places) }

// recordedRanks reads the job's size from rank 0's file, checks that all are there, and notes them as inputs.
func recordedRanks(directory string) (int, error) {
	at := files.Position{Path: directory}
	entries, err := os.ReadDir(directory)
	if err != nil {
		return 0, err
	}
	present := map[string]fs.DirEntry{}
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), "rank-") {
			present[e.Name()] = e
		}
	}
	if len(present) == 0 {
		return 0, at.Errorf("the trace is empty: it has no rank-N.txt, so no process called MPI_Init under the recorder")
	}
	missing := func(rank int) error {
		return at.Errorf("rank-%d.txt is missing; if the job's nodes share no file system, copy their files here", rank)
	}
	if present[rankFile("", 0)] == nil {
		return 0, missing(0)
	}
	first := newRecording(openLines(rankFile(directory, 0)))
	if _, err := first.next(new(call)); err != nil {
		return 0, err
	}
	if first.ranks == 0 {
		return 0, first.at().Errorf("the file is empty, or cut off inside its header")
	}
	var used []fs.DirEntry
	for rank := range int(first.ranks) {
		if used = append(used, present[rankFile("", rank)]); used[rank] == nil {
			return 0, missing(rank)
		}
	}
	inputs.NoteEntries(directory, used)
	return int(first.ranks), nil
}

// OpenSimGrid reads a time-independent trace: an index that lists a file for
// each rank, or one file that holds the actions of all.
func OpenSimGrid(ctx context.Context, path string) (*Trace, error) {
	listed, err := readIndex(path)
	if err != nil {
		return nil, err
	}
	t, ranks := &Trace{path: path}, len(listed)
	skipStarts := false
	t.open = func(rank int) source {
		return &simgrid{lines: openLines(listed[rank]), rank: rank, ranks: ranks, skipStarts: skipStarts}
	}
	if distinct := slices.Compact(slices.Clone(listed)); len(distinct) == 1 {
		byRank, err := splitByRank(ctx, distinct[0])
		if err != nil {
			return nil, err
		}
		ranks = len(byRank)
		t.open = func(rank int) source {
			return &simgrid{Position: files.Position{Path: distinct[0]}, kept: byRank[rank], rank: rank, ranks: ranks, skipStarts: skipStarts}
		}
	}
	s, err := t.survey(ctx, ranks)
	// A Startall does not say what it starts, so the other ends of its messages must be left out too.
	if errors.Is(err, errUnnamedSources) || err == nil && s.unmodelled["MPI_Startall"] > 0 {
		skipStarts, t.Calls = true, 0
		s, err = t.survey(ctx, ranks)
	}
	if err != nil {
		return nil, err
	}
	t.Warnings = s.warnings()
	return t, nil
}

// isAction reports whether a line is a rank and an action.
func isAction(line string) bool {
	words := strings.Fields(line)
	return len(words) >= 2 && strings.Trim(words[0], "0123456789") == ""
}

// readIndex lists the files of a SimGrid trace. A file of actions lists itself.
func readIndex(path string) (listed []string, err error) {
	lines := openLines(path)
	for lines.Scan() {
		name := strings.TrimSpace(lines.Text())
		if isComment(name) {
			continue
		}
		if len(listed) == 0 && isAction(name) {
			return []string{path}, nil
		}
		// The paths are relative to where smpirun ran, and the trace may have moved since.
		beside := filepath.Dir(path)
		candidates := []string{filepath.Join(beside, name), name, filepath.Join(beside, filepath.Base(filepath.Dir(name)), filepath.Base(name))}
		found := slices.IndexFunc(candidates, func(candidate string) bool { _, err := os.Stat(candidate); return err == nil })
		if found < 0 {
			return nil, lines.Errorf("%s is neither GOAL's num_ranks, a SimGrid action, nor the path of a rank's file", files.Quote(name))
		}
		listed = append(listed, candidates[found])
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	if len(listed) == 0 {
		return nil, files.Position{Path: path}.Errorf("the trace is empty")
	}
	return listed, nil
}

// splitByRank reads a file of interleaved actions into memory.
func splitByRank(ctx context.Context, path string) (map[int][]numberedLine, error) {
	byRank := map[int][]numberedLine{}
	lines := openLines(path)
	for lines.Scan() {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if line := lines.Text(); !isComment(line) {
			f := fields{line: line}
			rank := int(f.small("rank", 0))
			if f.err != nil {
				return nil, lines.Errorf("%w", f.err)
			}
			byRank[rank] = append(byRank[rank], numberedLine{lines.Line, line})
		}
	}
	for rank := range len(byRank) {
		if byRank[rank] == nil {
			last := slices.Max(slices.Collect(maps.Keys(byRank)))
			return nil, files.Position{Path: path, Line: byRank[last][0].number}.Errorf("rank %d has actions, but rank %d has none", last, rank)
		}
	}
	return byRank, lines.Err()
}
