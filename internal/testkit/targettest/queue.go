package targettest

import (
	"errors"
	"fmt"

	"github.com/mlior/mlior/internal/target"
)

func (s subject) queue() error {
	if s.traits.QueueDepth == 0 {
		return nil
	}
	pattern.Fill(s.memory, 0)
	if err := s.with(target.Write, func(file target.File) error { return s.pump(file, target.Write) }); err != nil {
		return err
	}
	clear(s.memory)
	err := s.with(target.Read, func(file target.File) error { return s.pump(file, target.Read) })
	return errors.Join(err, s.verify(s.memory, 0), s.verifyOnDisk(), s.abandon(), s.roundTrip())
}

// pump moves the whole file with as many transfers in flight as there is room for.
func (s subject) pump(file target.File, direction target.Direction) error {
	queue, ok := file.(target.Queue)
	if !ok {
		return errors.New("the file is not a queue")
	}
	var free []int
	for slot := range s.traits.QueueDepth {
		free = append(free, slot)
	}
	for next, finished := 0, 0; finished < transfers; {
		for ; next < transfers && len(free) > 0; next, free = next+1, free[1:] {
			at := next * transferBytes
			if err := queue.Enqueue(free[0], direction, s.memory[at:at+transferBytes], int64(at)); err != nil {
				return err
			}
		}
		done, err := queue.Reap(nil)
		if err != nil || len(done) == 0 {
			return fmt.Errorf("reaping gave %d completions: %w", len(done), err)
		}
		for _, completion := range done {
			if err := whole(completion.Bytes, completion.Err); err != nil {
				return err
			}
			free, finished = append(free, completion.Slot), finished+1
		}
	}
	return nil
}

// abandon closes a file with a transfer in flight, which the next file must not inherit.
func (s subject) abandon() error {
	return s.with(target.Read, func(file target.File) error {
		return file.(target.Queue).Enqueue(0, target.Read, s.memory[:transferBytes], fileBytes)
	})
}
