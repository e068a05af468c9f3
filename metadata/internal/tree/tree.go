// Package tree says where mdtest puts its folders and items. It does no I/O, and holds no list,
// so a billion items cost what ten do.
package tree

import (
	"strconv"
	"unsafe"
)

// FolderPrefix starts the name of every folder of a tree.
const FolderPrefix = "mdtest_tree."

// Shape is the trees of one iteration, and one task's items in them. The folders of a tree are
// numbered level by level: the children of f are f*Branch+1 to f*Branch+Branch.
type Shape struct {
	Branch    int64
	Folders   int64 // in one tree
	Used      int64 // of those, the last so many hold items
	PerFolder int64 // items of one task
	Loops     int64 // trees with the same names, each in a test folder of its own
}

// Items is how many files, or folders, one task has in all loops.
func (s Shape) Items() int64 { return s.Loops * s.Used * s.PerFolder }

// AllFolders counts the folders of one tree in all loops.
func (s Shape) AllFolders() int64 { return s.Loops * s.Folders }

// depthFirst returns the folder that a walk from the top reaches at a position.
func (s Shape) depthFirst(position int64) (folder int64) {
	for below := s.Folders; position > 0; position %= below {
		position, below = position-1, (below-1)/s.Branch
		folder = folder*s.Branch + 1 + position/below
	}
	return folder
}

// Shared stands in place of a rank, for a tree or for items that all tasks have in common.
const Shared = -1

// Place is one tree of one iteration.
type Place struct {
	Shape
	Root      string // ends in no slash, so it is empty for the top of the file system
	Iteration int
	Owner     int // a rank, or Shared
}

// TestFolder is the folder that holds the trees of one loop.
func (p Place) TestFolder(loop int64) string { return string(p.appendTestFolder(nil, loop)) }

func (p *Place) appendTestFolder(name []byte, loop int64) []byte {
	name = strconv.AppendInt(append(append(name, p.Root...), "/test-dir."...), int64(p.Iteration), 10)
	return strconv.AppendInt(append(name, '-'), loop, 10)
}

func (p *Place) appendFolder(name []byte, loop, folder int64) []byte {
	if folder == 0 {
		name = p.appendTestFolder(name, loop)
	} else {
		name = p.appendFolder(name, loop, (folder-1)/p.Branch)
	}
	name = append(name, "/"+FolderPrefix...)
	if p.Owner != Shared {
		name = append(strconv.AppendInt(name, int64(p.Owner), 10), '.')
	}
	return strconv.AppendInt(name, folder, 10)
}

// Item is a file or a folder.
type Item struct {
	// Name shares its memory with the Walk. Clone it to keep it past the next call of At.
	Name   string
	Number int64 // at the end of the name
	Serial int64 // unlike Number, it differs between loops
}

// Walk names items by their positions, without allocating. One goroutine may use it.
type Walk struct {
	place      Place
	prefix     string // of an item's name; empty in a walk of the tree's own folders
	depthFirst bool

	name     []byte
	stem     int   // the length of name without the item's number
	from, to int64 // the positions in the folder that name is in
	first    Item  // at the position from
}

// WalkFolders walks the tree itself, up to AllFolders. A folder comes before those inside it.
func (p Place) WalkFolders() *Walk { return &Walk{place: p} }

// Kind is the first word of an item's name.
type Kind string

// The kinds of item.
const (
	File   Kind = "file"
	Folder Kind = "dir"
)

// WalkItems walks the items of a rank, or the Shared ones, up to Items. It takes the folders
// depth first, or else in the order of their numbers.
func (p Place) WalkItems(kind Kind, rank int, depthFirst bool) *Walk {
	owner := "shared"
	if rank != Shared {
		owner = strconv.Itoa(rank)
	}
	// Both orders take the leaves from left to right.
	return &Walk{place: p, prefix: "/" + string(kind) + ".mdtest." + owner + ".", depthFirst: depthFirst && p.Used == p.Folders}
}

// At returns the item at a position.
func (w *Walk) At(position int64) Item {
	p := &w.place
	if w.prefix == "" {
		w.name = p.appendFolder(w.name[:0], position/p.Folders, p.depthFirst(position%p.Folders))
		return Item{Name: unsafe.String(&w.name[0], len(w.name))}
	}
	if position < w.from || position >= w.to {
		w.enter(position / p.PerFolder)
	}
	number := w.first.Number + position - w.from
	w.name = strconv.AppendInt(w.name[:w.stem], number, 10)
	return Item{unsafe.String(&w.name[0], len(w.name)), number, w.first.Serial + position - w.from}
}

// enter moves to the folder at a position among those that hold items.
func (w *Walk) enter(position int64) {
	p := &w.place
	loop, folder := position/p.Used, p.Folders-p.Used+position%p.Used
	if w.depthFirst {
		folder = p.depthFirst(folder)
	}
	w.name = append(p.appendFolder(w.name[:0], loop, folder), w.prefix...)
	w.stem, w.from, w.to = len(w.name), position*p.PerFolder, (position+1)*p.PerFolder
	w.first = Item{Number: folder * p.PerFolder, Serial: (loop*p.Folders + folder) * p.PerFolder}
}
