package runtime

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"commlab/internal/hint"
	"commlab/internal/observe"
	"commlab/internal/sim"
	"commlab/internal/table"
	"commlab/mpi"
)

// rankSet is a list of ranks, in ascending order.
type rankSet []int32

// String shortens the list with ranges and strides, to a few items.
func (s rankSet) String() string {
	if len(s) == 1 {
		return fmt.Sprint("rank ", s[0])
	}
	const mostItems = 5
	var items []string
	rest := s
	for len(rest) > 0 && len(items) < mostItems {
		n := 1
		for n < len(rest) && rest[n]-rest[n-1] == rest[1]-rest[0] {
			n++
		}
		switch {
		case n < 3 || n < 5 && rest[1]-rest[0] > 1:
			n, items = 1, append(items, fmt.Sprint(rest[0]))
		case rest[1]-rest[0] == 1:
			items = append(items, fmt.Sprintf("%d-%d", rest[0], rest[n-1]))
		default:
			items = append(items, fmt.Sprintf("%d, %d, ... %d", rest[0], rest[1], rest[n-1]))
		}
		rest = rest[n:]
	}
	text := "ranks " + strings.Join(items, ", ")
	if len(rest) > 0 {
		text += fmt.Sprintf(" and %d more", len(rest))
	}
	return text
}

// rankGroups gathers ranks that are alike, in the order first seen.
type rankGroups[K comparable] struct {
	keys  []K
	ranks map[K]rankSet
}

func (g *rankGroups[K]) add(key K, rank int32) {
	if g.ranks == nil {
		g.ranks = map[K]rankSet{}
	}
	set := g.ranks[key]
	if len(set) == 0 {
		g.keys = append(g.keys, key)
	}
	if len(set) == 0 || set[len(set)-1] != rank {
		g.ranks[key] = append(set, rank)
	}
}

// mostGroups keeps a report within one screen.
const mostGroups = 8

// whereabouts says where every rank is, with like ranks on one line.
func (r *run) whereabouts() string {
	type place struct {
		finished, inCall bool
		dead             bool
		killedAt         sim.Time
		call             Call
		site             observe.Site
	}
	var groups rankGroups[place]
	for i := range r.ranks {
		switch rank := &r.ranks[i]; {
		case rank.extra != nil && rank.extra.dead:
			groups.add(place{dead: true, killedAt: rank.extra.killedAt}, int32(i))
		case rank.finished:
			groups.add(place{finished: true}, int32(i))
		case rank.current.active && rank.process.Activity().InCall:
			groups.add(place{inCall: true, call: rank.current.Call, site: rank.current.site}, int32(i))
		default:
			groups.add(place{call: Compute, site: rank.process.Activity().Site}, int32(i))
		}
	}
	// The odd ones out usually show the mistake, so if any must go it is not those.
	shown := groups.keys
	if len(shown) > mostGroups {
		slices.SortStableFunc(shown, func(a, b place) int { return cmp.Compare(len(groups.ranks[b]), len(groups.ranks[a])) })
		shown = slices.Concat(shown[:mostGroups/2], shown[len(shown)-mostGroups/2:])
	}
	var lines []string
	for _, p := range shown {
		set := groups.ranks[p]
		switch {
		case p.dead:
			lines = append(lines, fmt.Sprintf("  %s: killed at %s", set, showTime(p.killedAt)))
		case p.finished:
			lines = append(lines, fmt.Sprintf("  %s: finished", set))
		case p.site == 0 && !p.inCall:
			lines = append(lines, fmt.Sprintf("  %s: before the first call", set))
		default:
			lines = append(lines, fmt.Sprintf("  %s: in %s at %s%s", set, p.call, r.sites.at(p.site), r.describeWait(set)))
		}
	}
	if hidden := len(groups.keys) - len(shown); hidden > 0 {
		lines = append(lines, fmt.Sprintf("  and other ranks at %d more places", hidden))
	}
	return strings.Join(lines, "\n")
}

// describeWait says what the first of some ranks waits for.
func (r *run) describeWait(set rankSet) string {
	rank := &r.ranks[set[0]]
	text := ", waiting for "
	if len(set) > 1 {
		text = fmt.Sprintf("; rank %d waits for ", set[0])
	}
	if obstacle := rank.obstacle(); obstacle != nil {
		return text + obstacle.Awaited
	}
	pending := rank.pending()
	if len(pending) == 0 || pending[0].Kind >= mpi.CollectiveRequest && pending[0].Slot == blockingSlot {
		return ""
	}
	text += r.describeRequest(rank, pending[0])
	if len(pending) > 1 {
		text += fmt.Sprintf(" and %d more", len(pending)-1)
	}
	return text
}

// pending lists the unfinished requests that a rank's current or last call is about.
func (r *rank) pending() (requests []*mpi.Request) {
	candidates := slices.Concat(r.current.requests[:], r.process.Activity().Watched)
	for _, s := range r.held() {
		if s.request.Awaited() {
			candidates = append(candidates, s.request)
		}
	}
	for _, request := range candidates {
		if request != nil && !request.Done() && request.Kind != mpi.ComputeRequest {
			requests = append(requests, request)
		}
	}
	return requests
}

// posterOf is the call that posted a request.
func (r *rank) posterOf(request *mpi.Request) Call {
	if request.Slot < 0 {
		return r.current.Call
	}
	return r.slots[request.Slot].call
}

func (r *run) describeRequest(owner *rank, request *mpi.Request) string {
	var text string
	switch request.Kind {
	case mpi.SendRequest:
		text = fmt.Sprintf("a send of %s to rank %d with tag %d", showBytes(request.Size()), request.Peer, uint32(request.Tag()))
	case mpi.RecvRequest:
		text = "a receive " + describeEnvelope(request.Peer, request.Tag())
	default:
		call := owner.posterOf(request)
		kind, isCollective := call.Collective()
		switch text = "an " + call.String(); {
		case call.has(persistent):
			text = "a persistent collective"
		case isCollective:
			text = "an i" + kind.String()
		}
	}
	if comm := owner.findComm(request.On); comm != &owner.world {
		text += " on " + comm.Name
	}
	if request.Slot != blockingSlot {
		text += fmt.Sprintf(" (posted at %s)", r.sites.at(request.Site))
	}
	return text
}

func describeEnvelope(source, tag int32) string {
	from, with := fmt.Sprint("rank ", source), fmt.Sprint("tag ", uint32(tag)) // GOAL's are unsigned
	if source == mpi.AnySource {
		from = "any rank"
	}
	if tag == mpi.AnyTag {
		with = "any tag"
	}
	return fmt.Sprintf("from %s with %s", from, with)
}

func showTime(t sim.Time) string { return table.Seconds.Format(t.Seconds()) }

func showBytes(n int64) string { return table.Bytes.Format(float64(n)) }

// counted leaves the digits ungrouped, like the ranks beside which it stands.
func counted[N int | int64](n N, noun string) string {
	return fmt.Sprintf("%d %s", n, hint.Plural(n, noun))
}
