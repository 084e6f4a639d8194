package gpu

// Here is what the diagnosis of a failed run may read.

import (
	"cmp"
	"maps"
	"slices"

	"commlab/coll/nccl"
	"commlab/internal/observe"
	"commlab/internal/sim"
	"commlab/mpi"
)

// Caller is a kernel of a rank in the world.
type Caller struct {
	*Kernel
	Rank int32
}

func (k *Kernel) caller() Caller { return Caller{k, k.member.device.rank} }

// MismatchError says that two ranks have launched different collectives as the same one of a communicator.
type MismatchError struct {
	Group   *mpi.Group
	Index   uint32
	Callers [2]Caller
}

func (*MismatchError) Error() string { return "ranks disagree on a collective" }

// SiteError says why a kernel cannot go on.
type SiteError struct {
	Rank int32
	Site observe.Site
	Err  error
}

func (e *SiteError) Error() string { return e.Err.Error() }

// Wait is a running kernel, and a rank that it cannot end without.
type Wait struct {
	Caller
	Peer int32 // in the world; negative if none is to blame
	// Behind is the running kernel that holds back the peer's side of this one. It is nil if the peer has not launched that.
	Behind *Kernel
}

// Waits follows what the host waits for from GPU to GPU, until that closes a cycle or ends. It is empty if the host does not wait.
func (d *Device) Waits() (chain []Wait) {
	if len(d.awaited) == 0 {
		return nil
	}
	seen := map[*Kernel]bool{}
	for k := d.runningBefore(d.awaited[0].stream); k != nil && !seen[k]; k = chain[len(chain)-1].Behind {
		seen[k], chain = true, append(chain, k.wait())
	}
	return chain
}

// runningBefore is the kernel that must end before a stream, which has work, can go on.
func (d *Device) runningBefore(stream int32) *Kernel {
	switch k := d.streams[stream].first; {
	case d.streams[stream].isRunning || k.launched.At > d.cpu.Now():
		return k
	case k.Work == awaitEvent:
		return d.runningBefore(k.awaits.stream)
	default:
		turn := d.find(func(other *Kernel) bool {
			return other.Work == Collective && other.member == k.member && k.member.isNext(other)
		})
		if turn == nil || turn == k {
			return k
		}
		return d.runningBefore(turn.Stream)
	}
}

// find is a kernel that has been launched and has not ended, or nil.
func (d *Device) find(accept func(*Kernel) bool) *Kernel {
	for _, s := range d.streams {
		for k := s.first; k != nil; k = k.next {
			if accept(k) {
				return k
			}
		}
	}
	return nil
}

func (k *Kernel) wait() Wait {
	w, m := Wait{Caller: Caller{k, k.device.rank}, Peer: -1}, k.member
	if m == nil {
		return w
	}
	var peer *member
	var isOtherSide func(*Kernel) bool
	switch {
	case k.Work == Collective:
		absent := slices.IndexFunc(m.members, func(other member) bool { return other.started <= k.numbers[0] })
		if absent < 0 {
			return w
		}
		peer, isOtherSide = &m.members[absent], func(other *Kernel) bool { return other.numbers[0] == k.numbers[0] }
	case k.Dest >= 0 && m.pairWith(k.Dest).peerReceives <= k.numbers[0] && (k.Source < 0 || k.hasReceived()):
		peer, isOtherSide = &m.members[k.Dest], func(other *Kernel) bool { return other.Source == m.rank && other.numbers[1] == k.numbers[0] }
	case k.Source >= 0:
		peer, isOtherSide = &m.members[k.Source], func(other *Kernel) bool { return other.Dest == m.rank && other.numbers[0] == k.numbers[1] }
	default:
		return w
	}
	w.Peer = peer.device.rank
	if other := peer.device.find(func(other *Kernel) bool { return other.member == peer && other.Work == k.Work && isOtherSide(other) }); other != nil {
		w.Behind = peer.device.runningBefore(other.Stream)
	}
	return w
}

// peersBegan is when the last of the ranks that a running kernel needs began its side. It is end if one has not.
func (x *exchange) peersBegan(end sim.Time) sim.Time {
	latest := x.latestStart
	began := func(peer int32, isOtherSide func(*Kernel) bool, isOver bool) {
		other := &x.member.members[peer]
		switch k := other.device.find(func(k *Kernel) bool { return k.member == other && k.Work == x.Work && isOtherSide(k) }); {
		case k != nil && k.exchange != nil:
			latest = max(latest, min(k.started.At, end))
		case k != nil || !isOver:
			latest = end
		}
	}
	m := x.member
	if x.Work == PointToPoint {
		if x.Source >= 0 {
			began(x.Source, func(k *Kernel) bool { return k.Dest == m.rank && k.numbers[0] == x.numbers[1] }, m.members[x.Source].pairWith(m.rank).sends > x.numbers[1])
		}
		if x.Dest >= 0 && x.cut.Chunks() > nccl.Slots {
			began(x.Dest, func(k *Kernel) bool { return k.Source == m.rank && k.numbers[1] == x.numbers[0] }, m.members[x.Dest].pairWith(m.rank).receives > x.numbers[0])
		}
		return latest
	}
	// The ranks of a collective share the answer, which keeps the cost linear.
	if m.lastBegan == nil {
		m.lastBegan = map[uint32]sim.Time{}
	}
	if _, known := m.lastBegan[x.numbers[0]]; !known {
		for peer := range m.members {
			began(int32(peer), func(k *Kernel) bool { return k.numbers[0] == x.numbers[0] }, m.members[peer].finished > x.numbers[0])
		}
		m.lastBegan[x.numbers[0]] = latest
	}
	return m.lastBegan[x.numbers[0]]
}

func (k *Kernel) hasReceived() bool {
	x := k.member.exchangeAt(address{k.Source, k.numbers[1]})
	return x != nil && x.stages[1].hasEnded
}

// Unmatched is the first kernel that ended although a peer never launched its side of it, as a short send or broadcast can.
func (w *World) Unmatched() (site observe.Site, rank, peer int32, found bool) {
	for i := range w.devices {
		byName := func(a, b *member) int { return cmp.Compare(a.group.Name, b.group.Name) }
		for _, m := range slices.SortedFunc(maps.Values(w.devices[i].members), byName) {
			if site, rank, peer, found = m.unmatched(); found {
				return site, rank, peer, true
			}
		}
	}
	return 0, 0, 0, false
}

func (m *member) unmatched() (site observe.Site, rank, peer int32, found bool) {
	if len(m.instances) > 0 {
		number := slices.Min(slices.Collect(maps.Keys(m.instances)))
		if absent := slices.IndexFunc(m.members, func(other member) bool { return other.started <= number }); absent >= 0 {
			first := m.instances[number].first
			return first.Site, first.member.device.rank, m.group.WorldRank(int32(absent)), true
		}
	}
	for _, dest := range slices.Sorted(maps.Keys(m.pairs)) {
		receiver := &m.members[dest]
		if early := receiver.early[address{m.rank, receiver.pairWith(m.rank).receives}]; len(early) > 0 {
			return early[0].site, m.device.rank, receiver.device.rank, true
		}
	}
	return 0, 0, 0, false
}
