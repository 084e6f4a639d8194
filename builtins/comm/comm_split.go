package comm

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"go.starlark.net/starlark"

	"commlab/builtins/bind"
	"commlab/internal/hardware"
	"commlab/internal/hint"
	"commlab/mpi"
	"commlab/runtime"
)

const makingCost = " It takes a small collective's time, and is not counted in traffic or queues."

// mostComms is how many context ids MPICH has. The world takes one.
const mostComms = 2048

func init() {
	commMethod(bind.Doc{Signature: "free()", Help: "Frees a communicator that `dup`, `split`, `cart` or their like made. It takes no time, and requests on it still complete.",
		Example: inApp(2, "other = comm.dup()", "other.barrier()", "other.free()")},
		func(v *commValue, c bind.Call) (starlark.Value, error) {
			if v.number == 0 {
				return nil, errors.New("the world cannot be freed")
			}
			if err := c.Bind(nil); err != nil {
				return nil, err
			}
			op, _ := v.begin(c, runtime.FreeComm)
			v.freed = true
			v.rank.liveComms--
			_, err := v.rank.add(op)
			return starlark.None, err
		})
	// It keeps a loop from folding all the same, by joining an exchange. A trial need not; see splitBy.
	foldingCommMethod(bind.Doc{Signature: "split(color, key=0)", Help: "Makes a communicator of the ranks that give the same `color`, ordered by `key` and then by rank. A `color` of `None` gives `None`." + makingCost,
		Example: inApp(4, "return comm.split(comm.rank % 2, -comm.rank).rank")}, (*commValue).split)
	commMethod(bind.Doc{Signature: `split_type(path="node", key=0)`, Example: inApp(4, "return comm.split_type().size"),
		Help: "A `split` into the ranks that share a `\"node\"`, a `\"socket\"`, a `\"numa\"` domain or a `\"cache\"`."}, (*commValue).splitType)
	commMethod(bind.Doc{Signature: "dup()", Help: "Makes a communicator of the same ranks, whose messages never mix with this one's." + makingCost, Example: inApp(2, "comm.dup().barrier()")},
		func(v *commValue, c bind.Call) (starlark.Value, error) {
			if err := c.Bind(nil); err != nil {
				return nil, err
			}
			dup, err := v.derive(c, runtime.Dup, "", "", v.ownRank, v.grid, v.group.Dup)
			if dup, ok := dup.(*commValue); ok {
				dup.neighborhood = v.neighborhood
			}
			return dup, err
		})
}

// derive makes a communicator whose members each rank can work out for itself, as for dup and cart.
// terms is the arguments on which all ranks must agree, as text. Ranks that give the same variant get
// the same group. rank is the caller's in the new group, or negative if it is left out.
func (v *commValue) derive(c bind.Call, kind runtime.Call, terms, variant string, rank int32, grid *cartGrid, newGroup func(name string) *mpi.Group) (starlark.Value, error) {
	op, _ := v.begin(c, kind)
	op.Detail = &runtime.Detail{Terms: terms}
	v.collectives++
	v.children++
	m := v.joinExchange()
	if _, err := v.rank.add(op); err != nil || rank < 0 {
		return starlark.None, err
	}
	group := m.group(variant, func() *mpi.Group { return newGroup(v.childName(kind, variant)) })
	return v.child(membership{group, rank}, grid), nil
}

// group is the one that the exchange's ranks share for a variant. The first to ask makes it.
func (m *dataExchange) group(variant string, newGroup func() *mpi.Group) *mpi.Group {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.groups[variant] == nil {
		if m.groups == nil {
			m.groups = map[string]*mpi.Group{}
		}
		m.groups[variant] = newGroup()
	}
	return m.groups[variant]
}

// childName is the same on all ranks and in all runs: world.split1[3] is colour 3 of the first communicator made from world.
func (v *commValue) childName(kind runtime.Call, variant string) string {
	return fmt.Sprintf("%s.%s%d%s", v.group.Name, kind, v.children, variant)
}

// A membership is a rank's group in a new communicator, and its number within it.
type membership struct {
	group *mpi.Group
	rank  int32
}

func (v *commValue) child(p membership, grid *cartGrid) *commValue {
	if v.rank.liveComms++; v.rank.liveComms == mostComms {
		v.rank.warn(fmt.Sprintf("a rank has over %d communicators here, and real libraries such as MPICH abort past that; free() each when it is done with", mostComms))
	}
	return &commValue{rank: v.rank, group: p.group, ownRank: p.rank, node: v.node, grid: grid, number: v.rank.stream.AddComm(p.group, p.rank)}
}

func (v *commValue) split(c bind.Call) (starlark.Value, error) {
	var color starlark.Value
	var key bind.IntegerArg
	if err := c.Unpack(&color, &key); err != nil {
		return nil, err
	}
	if b, ok := color.(starlark.Bool); ok {
		color = starlark.MakeInt(map[starlark.Bool]int{true: 1}[b])
	}
	if color != starlark.None {
		if _, err := bind.ToCount(color); err != nil {
			return nil, bind.BadArgument("color", fmt.Errorf("%w, or None to stay out", err))
		}
	}
	return v.splitBy(c, runtime.Split, color, int64(key))
}

func (v *commValue) splitType(c bind.Call) (starlark.Value, error) {
	var name string
	var key bind.IntegerArg
	if err := c.Unpack(&name, &key); err != nil {
		return nil, err
	}
	path, err := hint.Choose[hardware.Path]("path", name, hardware.PathNames[hardware.SameNode:])
	if err != nil {
		return nil, err
	}
	path += hardware.SameNode
	color := int64(v.node)
	if path != hardware.SameNode {
		color = color*int64(v.rank.run.platform.CoresPerNode) + int64(v.rank.stream.Domain(path))
	}
	return v.splitBy(c, runtime.SplitType, starlark.MakeInt64(color), int64(key))
}

func (v *commValue) splitBy(c bind.Call, kind runtime.Call, color starlark.Value, key int64) (starlark.Value, error) {
	op, resultUnused := v.begin(c, kind)
	v.collectives++
	v.children++
	var choice starlark.Value
	if color != starlark.None {
		choice = starlark.Tuple{color, starlark.MakeInt64(key)}
	}
	if trial := v.rank.trial; trial != nil && resultUnused && len(trial.splits) < mostDroppedSplits {
		trial.splits = append(trial.splits, droppedSplit{exchangeKey{v.group, v.collectives}, choice})
		v.rank.variations++
		_, err := v.rank.add(op)
		return starlark.None, err
	}
	m := v.joinExchange()
	m.choose(v.ownRank, choice)
	receipt, err := v.rank.add(op)
	if err := cmp.Or(err, v.rank.catchUp()); err != nil || color == starlark.None {
		return starlark.None, err
	}
	if failed(receipt) {
		return v, nil // a rank died, so any new communicator would be as broken as this one
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.memberships == nil || m.memberships[v.ownRank].group == nil {
		m.memberships = v.sortByColor(kind, m.values)
	}
	return v.child(m.memberships[v.ownRank], nil), nil
}

// choose leaves a rank's colour and key for a split, or nothing if choice is nil.
func (m *dataExchange) choose(rank int32, choice starlark.Value) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if choice != nil {
		m.values[rank] = choice
	}
}

// sortByColor works out every rank's place from the ranks' colours and keys.
func (v *commValue) sortByColor(kind runtime.Call, values map[int32]starlark.Value) []membership {
	type member struct {
		key  int64
		rank int32
	}
	byColor := map[int64][]member{}
	for rank, value := range values {
		if pair, ok := value.(starlark.Tuple); ok && len(pair) == 2 {
			color, _ := bind.ToInteger(pair[0])
			key, _ := bind.ToInteger(pair[1])
			byColor[color] = append(byColor[color], member{key, rank})
		}
	}
	places := make([]membership, v.group.Size)
	for color, members := range byColor {
		slices.SortFunc(members, func(a, b member) int { return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.rank, b.rank)) })
		worldRanks := make([]int32, len(members))
		for i, m := range members {
			worldRanks[i] = v.group.WorldRank(m.rank)
		}
		group := v.group.Subgroup(v.childName(kind, fmt.Sprintf("[%d]", color)), worldRanks)
		for i, m := range members {
			places[m.rank] = membership{group, int32(i)}
		}
	}
	return places
}
