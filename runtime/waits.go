package runtime

import (
	"slices"

	"commlab/internal/observe"
	"commlab/internal/sim"
	"commlab/mpi"
)

// WaitCause is why a rank waited.
type WaitCause uint8

// The causes, in the order of WaitCauseNames.
const (
	lateSender WaitCause = iota
	lateReceiver
	imbalance
	noProgress
	transfer
	lockHeld
	gpuComputing
	NumWaitCauses
)

// WaitCauseNames are the names that scripts see.
var WaitCauseNames = [NumWaitCauses]string{"late_sender", "late_receiver", "imbalance", "no_progress", "transfer", "lock", "gpu_compute"}

// latenessOf is the cause of waiting for a request's peer.
var latenessOf = [...]WaitCause{
	mpi.SendRequest: lateReceiver, mpi.RecvRequest: lateSender, mpi.CollectiveRequest: imbalance, mpi.RecoveryRequest: imbalance,
	mpi.AccessRequest: lockHeld, mpi.LockRequest: lockHeld, mpi.ExposureRequest: lateReceiver, mpi.EpochEndRequest: lateSender,
}

// blame describes the request that a call had to wait longest for.
type blame struct {
	known              bool
	lateness           WaitCause
	done               sim.Time
	peerReady, stalled sim.Time
}

func (b *blame) note(r *mpi.Request) {
	if done := r.DoneAt(); done >= b.done {
		b.known, b.lateness, b.done = true, latenessOf[r.Kind], done
		b.peerReady, b.stalled = r.Blame()
	}
}

// countWait splits a call's waiting: first until its peer was ready, then for
// as long as its messages lay waiting for a host to call MPI; the rest is transfer.
func (s *CallSite) countWait(c *currentCall, waited sim.Time) {
	book := func(cause WaitCause, d sim.Time) {
		if d = min(d, waited); d > 0 {
			s.Waits[cause].Add(d)
			waited -= d
		}
	}
	if !c.blame.known {
		// A probe or a failed test waits for a message that has not come.
		book(lateSender, waited)
	}
	book(c.blame.lateness, c.blame.peerReady-c.start)
	book(noProgress, c.blame.stalled)
	book(transfer, waited)
}

// The rest finds the causes of the waits that a stop cut short. A request learns of its peer only
// from their message, so a run that may be stopped keeps track of the requests and messages under way.

// underway has a shard's unfinished requests and its messages in flight, among others that are over.
type underway struct {
	requests []openRequest
	messages []mpi.Message
	kept     int // by the last forget
}

type openRequest struct {
	*mpi.Request
	rank int32
}

// tracker is a run, as an mpi.Tracker.
type tracker run

func (t *tracker) Opened(rank int32, r *mpi.Request) {
	u := &t.ranks[rank].shard.underway
	u.requests = append(u.requests, openRequest{r, rank})
}

func (t *tracker) Sent(rank int32, m mpi.Message) {
	u := &t.ranks[rank].shard.underway
	u.messages = append(u.messages, m)
}

// forgetSome runs between windows. It lets the lists double, so that its cost for each entry is constant.
func (u *underway) forgetSome() {
	const least = 1024
	if len(u.requests)+len(u.messages) > 2*u.kept+least {
		u.forget()
	}
}

func (u *underway) forget() {
	u.requests = lastOfEach(slices.DeleteFunc(u.requests, openRequest.Done), func(r openRequest) *mpi.Request { return r.Request })
	u.messages = slices.DeleteFunc(u.messages, func(m mpi.Message) bool { return m.Pending().Arrived != sim.Never })
	u.messages = lastOfEach(u.messages, func(m mpi.Message) mpi.Message { return m })
	u.kept = len(u.requests) + len(u.messages)
}

// lastOfEach drops the earlier uses of memory that has been reused.
func lastOfEach[T any, K comparable](list []T, key func(T) K) []T {
	uses := make(map[K]int, len(list))
	for _, item := range list {
		uses[key(item)]++
	}
	return slices.DeleteFunc(list, func(item T) bool {
		uses[key(item)]--
		return uses[key(item)] > 0
	})
}

// delay is what mpi.Request.Blame would say of an unfinished request, so far.
type delay struct{ peerReady, stalled sim.Time }

// stoppedRun is what was under way when a run stopped.
type stoppedRun struct {
	*run
	requests [][]*mpi.Request // by rank, oldest first
	delays   map[*mpi.Request]delay
	alone    map[*mpi.Request]bool // sends and receives whose other side has not been posted
	unserved map[[2]int32]sim.Time // by origin and target: how long one-sided packets have lain unread

	collectives map[rankInstance]*openCollective
	lastEntries map[rankInstance]sim.Time // with a rank of 0
}

// rankInstance is one rank's part in one call of a collective.
type rankInstance struct {
	rank  int32
	comm  string
	index uint32
}

type openCollective struct {
	whole    *mpi.Request
	steps    []*mpi.Request
	followed bool
	delay
}

func instanceOf(rank int32, r *mpi.Request) rankInstance {
	group, index := r.Instance()
	return rankInstance{rank, group.Name, index}
}

// blameUnfinishedWaits books each rank's current call to the request whose peer is latest, or in a wait for any of them, earliest.
func (r *run) blameUnfinishedWaits() {
	s := r.examineStop()
	for i := range r.ranks {
		rank := &r.ranks[i]
		if rank.finished {
			continue
		}
		awaited := slices.DeleteFunc(slices.Clone(s.requests[i]), func(r *mpi.Request) bool { return !r.Awaited() })
		obstructed, anyWillDo := rank.obstacle() != nil, rank.current.Call == Waitany || rank.current.Call == Waitsome
		for n, request := range append(awaited, rank.pending()...) {
			d, b := s.delayOf(int32(i), request), &rank.current.blame
			if obstructed && request.Kind.IsOneSided() {
				d.peerReady = r.stoppedAt
			}
			if n == 0 || anyWillDo && d.peerReady < b.peerReady || !anyWillDo && d.peerReady+d.stalled > b.peerReady+b.stalled {
				*b = blame{known: true, lateness: latenessOf[request.Kind], peerReady: d.peerReady, stalled: d.stalled}
			}
		}
	}
}

func (r *run) examineStop() *stoppedRun {
	s := &stoppedRun{
		run: r, requests: make([][]*mpi.Request, len(r.ranks)), delays: map[*mpi.Request]delay{}, alone: map[*mpi.Request]bool{},
		unserved: map[[2]int32]sim.Time{}, collectives: map[rankInstance]*openCollective{}, lastEntries: map[rankInstance]sim.Time{},
	}
	inFlight := make([][]mpi.Pending, len(r.ranks))
	for _, shard := range r.shards {
		shard.underway.forget()
		for _, open := range shard.underway.requests {
			s.addRequest(open.rank, open.Request)
		}
		for _, m := range shard.underway.messages {
			pending := m.Pending()
			inFlight[pending.To] = append(inFlight[pending.To], pending)
		}
	}
	for i := range r.ranks {
		s.matchAt(int32(i), inFlight[i])
	}
	return s
}

func (s *stoppedRun) addRequest(rank int32, r *mpi.Request) {
	if r.Kind == mpi.ComputeRequest {
		return
	}
	s.requests[rank], s.alone[r] = append(s.requests[rank], r), r.Kind == mpi.RecvRequest && !r.Matched()
	switch e, _ := r.Describe(); {
	case r.Kind == mpi.CollectiveRequest:
		s.collectives[instanceOf(rank, r)] = &openCollective{whole: r}
	case r.Kind <= mpi.RecvRequest && e.Traffic == observe.Collectives:
		if c := s.collectives[instanceOf(rank, r)]; c != nil {
			c.steps = append(c.steps, r)
		}
	}
}

// matchAt joins the messages that a rank has not looked at yet with the receives that they will find.
func (s *stoppedRun) matchAt(number int32, inFlight []mpi.Pending) {
	rank := &s.ranks[number]
	lastOutside := s.stoppedAt
	if c := &rank.current; c.active && !c.UsesStream() && rank.process.Activity().InCall {
		lastOutside = min(c.start, lastOutside)
	}
	for _, m := range slices.Concat(rank.process.Unreceived(), inFlight) {
		s.alone[m.Send] = true
	}
	var unread []mpi.Pending
	for m, since := range rank.process.Inbox {
		switch lain := max(lastOutside-since, 0); {
		case m.Size < 0:
			pair := [2]int32{m.From, m.To}
			s.unserved[pair] = max(s.unserved[pair], lain)
		case m.Recv != nil:
			s.delays[m.Send], s.delays[m.Recv] = delay{stalled: lain}, delay{stalled: lain}
		default:
			unread = append(unread, m)
		}
	}
	slices.SortStableFunc(inFlight, func(a, b mpi.Pending) int { return int(a.From - b.From) })
	receives := slices.DeleteFunc(slices.Clone(s.requests[number]), func(r *mpi.Request) bool { return r.Kind != mpi.RecvRequest || r.Matched() })
	for _, m := range append(unread, inFlight...) {
		i := slices.IndexFunc(receives, m.Fits)
		if i < 0 {
			continue
		}
		recv := receives[i]
		copy(receives[1:], receives[:i]) // it is usually among the first
		receives = receives[1:]
		lain := max(lastOutside-max(m.Arrived, recv.PostedAt()), 0)
		s.alone[recv], s.delays[recv] = false, delay{m.Origin, lain}
		s.alone[m.Send], s.delays[m.Send] = false, delay{recv.PostedAt(), lain}
	}
}

func (s *stoppedRun) delayOf(rank int32, r *mpi.Request) delay {
	switch {
	case r.Kind == mpi.CollectiveRequest:
		return s.delayOfCollective(instanceOf(rank, r))
	case s.alone[r] || r.Kind == mpi.RecoveryRequest:
		return delay{peerReady: s.stoppedAt}
	}
	peerReady, stalled := r.Blame()
	if r.Kind.IsOneSided() {
		stalled += s.unserved[[2]int32{rank, r.Peer}]
	}
	return delay{max(peerReady, s.delays[r].peerReady), stalled + s.delays[r].stalled}
}

// delayOfCollective follows the steps of the current round to their peers, and those peers' own, to the last rank that entered.
func (s *stoppedRun) delayOfCollective(at rankInstance) delay {
	c := s.collectives[at]
	if c == nil {
		return delay{peerReady: s.stoppedAt}
	}
	if c.followed {
		return c.delay
	}
	c.followed = true
	if c.peerReady, c.stalled = c.whole.Blame(); len(c.steps) == 0 {
		c.peerReady = max(c.peerReady, s.lastEntry(c.whole))
	}
	var lain sim.Time
	for _, step := range c.steps {
		d := s.delayOf(at.rank, step)
		if s.alone[step] {
			d.peerReady = s.delayOfCollective(rankInstance{step.Peer, at.comm, at.index}).peerReady
		}
		c.peerReady, lain = max(c.peerReady, d.peerReady), max(lain, d.stalled)
	}
	c.stalled += lain
	return c.delay
}

// lastEntry is for a collective that the network runs, which waits for all of its ranks.
func (s *stoppedRun) lastEntry(r *mpi.Request) sim.Time {
	key := instanceOf(0, r)
	if _, found := s.lastEntries[key]; !found {
		group, _ := r.Instance()
		for member := range group.Size {
			world := group.WorldRank(member)
			if c := s.collectives[rankInstance{world, key.comm, key.index}]; c != nil {
				known, _ := c.whole.Blame()
				s.lastEntries[key] = max(s.lastEntries[key], known)
			}
		}
		if s.absentFrom(group, key.index) >= 0 {
			s.lastEntries[key] = s.stoppedAt
		}
	}
	return s.lastEntries[key]
}
