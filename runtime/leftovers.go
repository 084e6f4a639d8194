package runtime

import (
	"cmp"
	"fmt"
	"slices"

	"commlab/internal/observe"
)

// held lists the requests that the Program holds, oldest first: the slots' own order depends on the run-ahead.
func (r *rank) held() []slot {
	var held []slot
	for _, s := range r.slots {
		if s.request != nil {
			held = append(held, s)
		}
	}
	sites := &r.shard.run.sites
	slices.SortFunc(held, func(s, t slot) int {
		a, b := s.request, t.request
		return cmp.Or(cmp.Compare(a.PostedAt(), b.PostedAt()), sites.at(a.Site).Compare(sites.at(b.Site)),
			cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Peer, b.Peer), cmp.Compare(a.Tag(), b.Tag()), cmp.Compare(a.Size(), b.Size()))
	})
	return held
}

// leftovers warns of messages that were never received and requests that were never completed.
func (r *run) leftovers() (unreceived int64, warnings []string) {
	type kind struct {
		site    observe.Site
		message bool
	}
	var groups rankGroups[kind]
	counts, examples := map[kind]int{}, map[kind]string{}
	note := func(k kind, rank int, example func() string) {
		if groups.add(k, int32(rank)); counts[k] == 0 {
			examples[k] = example()
		}
		counts[k]++
	}
	for i := range r.ranks {
		rank := &r.ranks[i]
		for _, m := range rank.process.Unreceived() {
			// A collective that failed leaves its messages behind, through no fault of the program's.
			if unreceived++; m.Traffic == observe.Collectives && r.world.Disrupted() {
				continue
			}
			note(kind{m.Site, true}, i, func() string {
				return fmt.Sprintf("%s from rank %d to rank %d with tag %d", showBytes(m.Size), m.From, m.To, uint32(m.Tag))
			})
		}
		for _, s := range rank.held() {
			note(kind{s.request.Site, false}, i, s.call.String)
		}
	}
	for _, k := range groups.keys[:min(len(groups.keys), mostGroups)] {
		text := fmt.Sprintf("%s sent here never received; the first is %s", counted(counts[k], "message"), examples[k])
		if !k.message {
			text = fmt.Sprintf("%s posted here (%s, on %s) never completed by a wait or a test", counted(counts[k], "request"), examples[k], groups.ranks[k])
		}
		warnings = append(warnings, fmt.Sprintf("%s: %s", r.sites.at(k.site), text))
	}
	if hidden := len(groups.keys) - mostGroups; hidden > 0 {
		warnings = append(warnings, fmt.Sprintf("messages or requests are left over from %d more places", hidden))
	}
	return unreceived, warnings
}
