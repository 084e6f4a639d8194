package runtime

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"commlab/internal/observe"
	"commlab/internal/sim"
	"commlab/mpi"
)

// deadlock reports a run in which no rank can go on. evidence, if any, says how that is known.
func (r *run) deadlock(evidence string) error {
	var stuck []int32
	var last sim.Time
	for i := range r.ranks {
		switch rank := &r.ranks[i]; {
		case !rank.finished:
			stuck, last = append(stuck, int32(i)), max(last, rank.lastWork())
		case rank.extra != nil && rank.extra.dead:
			last = max(last, rank.extra.killedAt)
		}
	}
	r.stoppedAt = r.lastActivity()
	heading := fmt.Sprintf("deadlock: %d of %s can never finish", len(stuck), counted(len(r.ranks), "rank"))
	if last > 0 {
		heading += ", as of " + showTime(last)
	}
	if evidence != "" {
		heading += " (" + evidence + ")"
	}
	if cause := r.kernelOfTheDead(stuck); cause != "" {
		return errors.New(strings.Join([]string{heading, r.whereabouts(), cause}, "\n"))
	}
	lines := append([]string{heading, r.whereabouts()}, r.followWaits(stuck[0])...)
	return errors.New(strings.Join(slices.Concat(lines, r.kernelsInTheWay(stuck), r.nearMisses(stuck)), "\n"))
}

// followWaits goes from a rank to one that it waits for, and on, until that closes a cycle or ends.
func (r *run) followWaits(from int32) []string {
	type collective struct {
		group *mpi.Group
		index uint32
	}
	absent := map[collective]int32{}
	position := map[int32]int{}
	var path []int32
	for at := from; ; {
		if i, seen := position[at]; seen {
			return r.describeCycle(path[i:])
		}
		position[at], path = len(path), append(path, at)
		rank := &r.ranks[at]
		next, what := rank.process.Activity().ProbedPeer, "sending the message that it probes for"
		pending := rank.pending()
		if obstacle := rank.obstacle(); obstacle != nil {
			next, what, pending = obstacle.Rank, obstacle.Missing, nil
		}
		for _, request := range pending {
			if request.Kind.IsOneSided() {
				continue
			}
			switch next = request.Peer; request.Kind {
			case mpi.SendRequest:
				what = "receiving its message"
			case mpi.RecoveryRequest:
				return []string{fmt.Sprintf("rank %d waits in recover for every other living rank to call it", at)}
			case mpi.RecvRequest:
				what = "sending a message that matches"
			default:
				var c collective
				c.group, c.index = request.Instance()
				call := rank.posterOf(request)
				name := call.String()
				if kind, ok := call.Collective(); ok {
					name = kind.String()
				}
				if what = "calling that " + name; call.AmongNeighbors() {
					if next = r.absentNeighbor(request); next >= 0 {
						break
					}
				}
				if _, known := absent[c]; !known {
					absent[c] = r.absentFrom(c.group, c.index)
				}
				if next = absent[c]; next < 0 {
					return []string{fmt.Sprintf("every rank has called the %s that rank %d waits in, so its algorithm is at fault; check it with verify()", name, at)}
				}
			}
			if next >= 0 {
				break
			}
		}
		switch {
		case next < 0:
			return []string{fmt.Sprintf("missing partner: rank %d waits for a message from any rank, and none is sent", at)}
		case r.ranks[next].extras().dead:
			return []string{fmt.Sprintf("missing partner: rank %d waits for rank %d, which was killed before %s", at, next, what)}
		case r.ranks[next].finished:
			return []string{fmt.Sprintf("missing partner: rank %d waits for rank %d, which finished without %s", at, next, what)}
		}
		at = next
	}
}

func (r *run) describeCycle(cycle []int32) []string {
	const edge = 4
	var names []string
	for i, rank := range append(slices.Clone(cycle), cycle[0]) {
		switch {
		case i < edge || i > len(cycle)-edge || len(cycle) <= 2*edge:
			names = append(names, fmt.Sprint("rank ", rank))
		case i == edge:
			names = append(names, "...")
		}
	}
	lines := []string{"cycle: " + strings.Join(names, " -> ")}
	if len(cycle) > 2*edge {
		lines[0] += fmt.Sprintf(" (%d ranks)", len(cycle))
	}
	for _, rank := range cycle {
		for _, request := range r.ranks[rank].pending() {
			if request.Kind == mpi.SendRequest && request.Long() {
				return append(lines, "a send that is long (over eager_limit) or out of credits waits for its receive; post the receive first with irecv, or use sendrecv")
			}
		}
	}
	return lines
}

// nearMisses finds messages that a stuck receive would match, but for one thing.
func (r *run) nearMisses(stuck []int32) (lines []string) {
	type miss struct {
		receive, send observe.Site
		fault         string
	}
	const mostCompared, mostShown = 64, 3
	var groups rankGroups[miss]
	examples := map[miss]string{}
	for _, number := range stuck {
		rank := &r.ranks[number]
		messages, requests := rank.process.Unreceived(), rank.pending()
		for _, request := range requests[:min(len(requests), mostCompared)] {
			if request.Kind != mpi.RecvRequest || request.Matched() {
				continue
			}
			group := rank.findComm(request.On).Group
			for _, m := range messages[:min(len(messages), mostCompared)] {
				fault := soleFault(request, group, m)
				if fault == "" {
					continue
				}
				key := miss{request.Site, m.Site, fault}
				if groups.add(key, number); examples[key] == "" {
					examples[key] = fmt.Sprintf("near miss, wrong %s: rank %d wants a message %s, and has one %s, sent at %s",
						fault, number, describeEnvelope(request.Peer, request.Tag()), describeEnvelope(m.From, m.Tag), r.sites.at(m.Site))
				}
				break
			}
		}
	}
	for _, key := range groups.keys[:min(len(groups.keys), mostShown)] {
		line := examples[key]
		if others := len(groups.ranks[key]) - 1; others > 0 {
			line += fmt.Sprintf(" (likewise %s)", counted(others, "other rank"))
		}
		lines = append(lines, line)
	}
	return lines
}

// soleFault names the one thing in which a message differs from what a receive wants, or is "".
func soleFault(request *mpi.Request, group *mpi.Group, m mpi.Pending) string {
	var faults []string
	if request.Peer != mpi.AnySource && request.Peer != m.From {
		faults = append(faults, "source")
	}
	if request.Tag() != mpi.AnyTag && request.Tag() != m.Tag {
		faults = append(faults, "tag")
	}
	if !m.On(group) {
		faults = append(faults, "communicator")
	}
	if len(faults) != 1 || m.Traffic != observe.PointToPoint {
		return ""
	}
	return faults[0]
}
