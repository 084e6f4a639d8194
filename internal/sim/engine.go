package sim

// Engine runs events in windows. Within a window nodes cannot affect each
// other, so shards may run at once, and the outcome is the same for any number
// of shards. With no lookahead a window is one causal round of one instant.
type Engine struct {
	shards    []*Shard
	cores     int
	perShard  int32
	lookahead Time
	large     bool
	half      int // of the outboxes, that is filling
	start     Time
	end       moment
	workers   *workerPool
}

// MostShardsPerCore bounds an Engine's shards.
const MostShardsPerCore = 4

// NewEngine splits nodes evenly among shards, for at most so many cores.
// lookahead is the least time that one node needs to affect another.
func NewEngine(nodes, cores int, lookahead Time) *Engine {
	// With several shards each, a core that is quick or has little to do takes over from the others.
	const leastSpareNodes = 2048
	shards := cores
	if cores > 1 {
		shards *= min(max(nodes/cores/leastSpareNodes, 1), MostShardsPerCore)
	}
	e := &Engine{cores: cores, lookahead: lookahead, perShard: int32((nodes + shards - 1) / shards)}
	for from := int32(0); int(from) < nodes; from += e.perShard {
		s := &Shard{
			engine: e, index: len(e.shards), from: from, to: min(from+e.perShard, int32(nodes)),
			node: -1, now: moment{at: -1}, sent: moment{at: Never}, fired: int(e.perShard),
		}
		s.calendar.width, s.due = lookahead, make([]*filed, s.to-s.from)
		s.busy = newBitset(len(s.due))
		s.busyWords = newBitset(len(s.busy))
		s.soon.setWidth(lookahead)
		s.outbox = [2][]*block{make([]*block, shards), make([]*block, shards)}
		e.shards = append(e.shards, s)
	}
	return e
}

// OutgrowsCache says that the nodes' state is too large for the cache, so that prefetching may pay.
func (e *Engine) OutgrowsCache() { e.large = true }

// Shards is how many shards there are.
func (e *Engine) Shards() int { return len(e.shards) }

// ShardOf is the shard that owns a node.
func (e *Engine) ShardOf(node int32) *Shard { return e.shards[node/e.perShard] }

// Horizon is the end of the last window: everything earlier has happened.
func (e *Engine) Horizon() Time { return e.end.at }

// Step runs the next window that holds an event or the time wake, which may be
// Never. It reports false if there is no such window before the clock's end.
func (e *Engine) Step(wake Time) bool {
	next := moment{at: wake}
	for _, s := range e.shards {
		next = next.min(s.calendar.earliest()).min(s.sent)
	}
	if next.at >= End {
		return false
	}
	if e.lookahead == 0 {
		e.start, e.end = next.at, moment{next.at, next.round + 1}
	} else {
		e.start = next.at - next.at%e.lookahead
		e.end = moment{at: e.start + e.lookahead}
	}
	e.half = 1 - e.half

	if len(e.shards) == 1 || !e.isWorthSharing() {
		for _, s := range e.shards {
			s.runWindow(e.start, e.end)
		}
		return true
	}
	e.EachShard(func(i int) { e.shards[i].runWindow(e.start, e.end) })
	return true
}

// isWorthSharing guesses whether the window's events take longer than waking other cores does.
func (e *Engine) isWorthSharing() bool {
	const forEachCore = 128
	due, fired := 0, 0
	for _, s := range e.shards {
		due, fired = due+s.calendar.leastDue(e.start), fired+s.fired
	}
	return max(due, fired) >= forEachCore*e.cores
}

// EachShard does some work for every shard, at once. A panic in any reaches the caller.
func (e *Engine) EachShard(work func(shard int)) {
	if e.workers == nil {
		e.workers = newWorkerPool(len(e.shards), min(e.cores, len(e.shards)))
	}
	e.workers.run(work)
}

// Overran reports whether events were left at the clock's end.
func (e *Engine) Overran() bool {
	return e.Next() != Never
}

// Next is a time within the next window that holds an event, or Never.
func (e *Engine) Next() Time {
	next := Never
	for _, s := range e.shards {
		next = min(next, s.calendar.earliest().at, s.sent.at)
	}
	return next
}

// Close ends the engine's goroutines.
func (e *Engine) Close() {
	if e.workers != nil {
		e.workers.close()
	}
}
