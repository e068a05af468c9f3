package pattern

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

// Placement gives each task's host, numbered from 0 in order of first appearance.
type Placement []int

// Sources gives, for each task, the task whose data it reads. It is always a permutation.
type Sources []int

// Hosts is the number of hosts.
func (p Placement) Hosts() int { return slices.Max(p) + 1 }

// Own has every task read its own data.
func (p Placement) Own() Sources { return p.rotated(0) }

func (p Placement) rotated(distance int) Sources {
	sources := make(Sources, len(p))
	for task := range sources {
		sources[task] = modulo(task+distance, len(p))
	}
	return sources
}

// Constant is -C: the sources for the read, and for the check after the write, which must
// not fill the reader's cache. It keeps IOR's shift of so many nodes where that reaches
// another host for every task, and else follows the hosts as they are. A tasksPerNode
// above 0 is the user's word on the placement, and is believed.
func (p Placement) Constant(nodes, tasksPerNode int) (read, check Sources) {
	stride := cmp.Or(tasksPerNode, len(p.byHost()[0]))
	if len(p) > 1 && p[0] != p[1] {
		stride = 1
	}
	read = p.rotated(nodes * stride)
	switch {
	case read[0] != 0 && (tasksPerNode > 0 || p.allRemote(read)):
		return read, p.rotated((nodes + 1) * stride)
	case p.Hosts() > 1:
		return p.across(p.byHost(), nil), p.Own()
	case modulo(nodes, len(p)) != 0:
		return p.rotated(nodes), p.Own()
	default:
		return p.rotated(1), p.Own()
	}
}

// Random is -Z: a random choice that reads each task's data once, on another host as far
// as the hosts' sizes allow, and at least so many nodes away where they are equal.
func (p Placement) Random(nodes int, seed int32) Sources {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	hosts := p.byHost()
	for _, tasks := range hosts {
		random.Shuffle(len(tasks), func(i, j int) { tasks[i], tasks[j] = tasks[j], tasks[i] })
	}
	return p.across(hosts, func(largest int) int {
		nearest, farthest := largest*max(min(nodes, len(hosts)-1), 1), len(p)-largest
		if len(hosts) == 1 {
			nearest, farthest = 1, len(p)-1
		}
		if nearest > farthest {
			return largest
		}
		return nearest + random.IntN(farthest-nearest+1)
	})
}

// Shuffled is -Z -Z: IOR's own permutation.
func (p Placement) Shuffled(seed int32) Sources {
	sources, random := p.Own(), newLibcRandom(seed)
	for i := range sources {
		j := i + random.below(len(p)-i)
		sources[i], sources[j] = sources[j], sources[i]
	}
	return sources
}

// across lines the tasks up host by host and rotates the line. Rotating by the size of the
// largest host, the default, leaves the fewest tasks on their own host.
func (p Placement) across(hosts [][]int, choose func(largest int) int) Sources {
	distance := len(slices.MaxFunc(hosts, func(a, b []int) int { return len(a) - len(b) }))
	if choose != nil {
		distance = choose(distance)
	}
	line, sources := slices.Concat(hosts...), make(Sources, len(p))
	for i, task := range line {
		sources[task] = line[(i+distance)%len(line)]
	}
	return sources
}

func (p Placement) byHost() [][]int {
	hosts := make([][]int, p.Hosts())
	for task, host := range p {
		hosts[host] = append(hosts[host], task)
	}
	return hosts
}

func (p Placement) allRemote(sources Sources) bool {
	for task, source := range sources {
		if p[task] == p[source] {
			return false
		}
	}
	return true
}

func modulo(value, modulus int) int { return (value%modulus + modulus) % modulus }
