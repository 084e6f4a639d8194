package goal

import (
	"slices"
	"sync"

	"commlab/runtime"
)

// Ranks whose graphs differ only in their peers make the same calls in the same order, unless that
// order depends on which operation ends first. The graph is then played once, into a template.

// leastAlikeRanks is how many must follow a template for it to pay.
const leastAlikeRanks = 8

// alikeRanks are consecutive ranks that differ only in their peers.
type alikeRanks struct {
	*playing
	once     sync.Once
	template *runtime.Template // nil if each has to play its own graph
}

func (g *graph) isLike(other *graph) bool {
	// The parser gives equal lists of consecutive blocks the same memory.
	return g.shape == other.shape && len(g.nodes) > 0 && &g.tags[0] == &other.tags[0] && &g.amounts[0] == &other.amounts[0]
}

func (options *playing) programs(graphs []*graph) func(rank int) runtime.Program {
	// A template has the same sites and buffers for all.
	mayShare := !options.byLine && !options.registers
	alike := make([]*alikeRanks, len(graphs))
	for first, end := 0, 1; first < len(graphs); first, end = end, end+1 {
		for end < len(graphs) && graphs[end].isLike(graphs[first]) {
			end++
		}
		if mayShare && end-first >= leastAlikeRanks && graphs[first].cpus == 0 {
			copy(alike[first:], slices.Repeat([]*alikeRanks{{playing: options}}, end-first))
		}
	}
	return func(rank int) runtime.Program {
		if alike[rank] == nil {
			return options.newPlayer(graphs[rank])
		}
		return &follower{alikeRanks: alike[rank], graph: graphs[rank]}
	}
}

// A follower is the program of one of those ranks.
type follower struct {
	*alikeRanks
	graph *graph
	own   *player // if there is no template
}

// Fill implements runtime.Program.
func (f *follower) Fill(s *runtime.Stream) bool {
	f.once.Do(func() { f.template = f.playAhead(s) })
	if f.template != nil {
		return s.Follow(f.template, f.graph.peers)
	}
	if f.own == nil {
		f.own = f.newPlayer(f.graph)
	}
	return f.own.Fill(s)
}

// playAhead plays the whole graph with its peers left open. It gives nil if that needs the simulation.
func (f *follower) playAhead(s *runtime.Stream) *runtime.Template {
	template, draft := s.NewTemplate()
	if template == nil {
		return nil
	}
	open := *f.graph
	open.peers = make([]int32, len(open.peers))
	for i := range open.peers {
		open.peers[i] = template.OpenPeer(i)
	}
	for p := f.newPlayer(&open); p.Fill(draft); template.Cut() {
		if p.asked {
			return nil
		}
	}
	template.Close()
	return template
}
