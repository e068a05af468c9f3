package plan

import (
	"fmt"
	"slices"

	"github.com/mlior/mlior/checkpoint/internal/model"
)

// SharedName is the one file of the Shared format.
const SharedName = "checkpoint.bin"

const (
	// DCP wraps each tensor in a small zip archive.
	dcpPrefixBytes, dcpSuffixBytes = 704, 873
	// placeholderBytes stands for a DeepSpeed file that holds settings and no tensors.
	placeholderBytes = 4096
)

// ownFiles is ShardFiles without offsets into the shared file.
func (p *Plan) ownFiles(shard int) []File {
	if p.tensors != nil {
		return []File{p.tensors.files[shard]}
	}
	s := shardState{Plan: p, at: p.divided.PlaceOf(shard), weights: p.divided.Weights(shard), optimizer: p.divided.Optimizer(shard)}
	switch p.Format {
	case DLIO:
		s.dlio()
	case Megatron:
		s.megatron()
	case DeepSpeed:
		s.deepSpeed()
	case DCP:
		s.dcp(shard)
	case Shared:
		s.addStream(SharedName, s.weights, s.optimizer)
	default:
		s.addStream(fmt.Sprintf("shard-%05d.bin", shard), s.weights, s.optimizer)
	}
	return s.files
}

// shardState collects the files of one shard.
type shardState struct {
	*Plan
	at                 model.Place
	weights, optimizer []model.Piece
	files              []File
}

func sizesOf(pieces []model.Piece) (sizes []int64, total int64) {
	sizes = make([]int64, len(pieces))
	for i, piece := range pieces {
		sizes[i] = piece.Bytes
		total += piece.Bytes
	}
	return sizes, total
}

// add adds a file with one call for each piece that the scale leaves, unless the pieces hold nothing.
func (s *shardState) add(name string, lists ...[]model.Piece) bool {
	return s.addScaled(name, slices.Concat(lists...), s.Scale)
}

func (s *shardState) addScaled(name string, pieces []model.Piece, scale float64) bool {
	sizes, total := sizesOf(pieces)
	if total == 0 {
		return false
	}
	choose := thin
	if s.Shrunk {
		choose = shrink
	}
	file := File{Name: name}
	for _, piece := range choose(sizes, scale) {
		file.Calls = append(file.Calls, piece.size)
		file.Bytes += piece.size
	}
	s.files = append(s.files, file)
	return true
}

func (s *shardState) addStream(name string, lists ...[]model.Piece) {
	if s.add(name, lists...) {
		s.files[len(s.files)-1].Calls = nil
	}
}

// addEach gives a file to each run of pieces in the same layer and expert. A scale leaves
// whole files out, since a share of each would be too small for its calls.
func (s *shardState) addEach(pieces []model.Piece, name func(model.Piece) string) {
	var runs [][]model.Piece
	var sizes []int64
	for len(pieces) > 0 {
		first, count := pieces[0], 1
		for count < len(pieces) && pieces[count].Layer == first.Layer && pieces[count].Expert == first.Expert {
			count++
		}
		_, total := sizesOf(pieces[:count])
		runs, sizes = append(runs, pieces[:count]), append(sizes, total)
		pieces = pieces[count:]
	}
	if s.Shrunk {
		for _, run := range runs {
			s.add(name(run[0]), run)
		}
		return
	}
	for _, file := range thin(sizes, s.Scale) {
		run := runs[file.index]
		s.addScaled(name(run[0]), run, float64(file.size)/float64(sizes[file.index]))
	}
}

func (s *shardState) dlio() {
	rank := fmt.Sprintf("zero_pp_rank_%d_mp_rank_%d", s.at.Data, s.at.Model)
	switch {
	case s.divided.Zero == 0 || s.divided.Zero == 3:
		s.add(rank+"_model_states.pt", s.weights)
	case s.divided.PP == 1:
		s.add(fmt.Sprintf("model_%d_model_states.pt", s.at.Model), s.weights)
	default:
		for i := range s.weights {
			s.weights[i].Expert = -1 // DLIO has no files for experts
		}
		s.addEach(s.weights, func(piece model.Piece) string {
			return fmt.Sprintf("layer_%d-model_%d_model_states.pt", piece.Layer, s.at.Model)
		})
	}
	s.add(rank+"_optim_states.pt", s.optimizer)
}

func (s *shardState) megatron() {
	folder := fmt.Sprintf("mp_rank_%02d", s.at.Tensor)
	if s.divided.PP > 1 {
		folder += fmt.Sprintf("_%03d", s.at.Stage)
	}
	if s.divided.Zero == 0 || s.divided.IsPlain() {
		s.add(folder+"/model_optim_rng.pt", s.weights, s.optimizer)
		return
	}
	s.add(folder+"/model_optim_rng.pt", s.weights)
	s.addStream(folder+"/distrib_optim.pt", s.optimizer) // flat buffers
}

func (s *shardState) deepSpeed() {
	rank := fmt.Sprintf("mp_rank_%02d", s.at.Model)
	zeroRank := fmt.Sprintf("zero_pp_rank_%d_%s", s.at.Data, rank)
	main, inMain := rank+"_model_states.pt", s.weights
	if s.divided.Zero == 3 {
		main = zeroRank + "_model_states.pt"
		if !s.divided.WeightsOnly {
			inMain = nil // they are restored from the optimizer's master weights
		}
	} else {
		inMain = s.addDeepSpeedLayers(rank)
	}
	if s.divided.Zero == 0 {
		inMain = slices.Concat(inMain, s.optimizer)
	}
	if !s.add(main, inMain) && (s.at.Data == 0 || s.divided.Zero == 3) && !s.divided.IsPlain() {
		s.add(main, []model.Piece{{Bytes: placeholderBytes}})
	}
	if s.divided.Zero > 0 {
		if s.divided.Datatype == model.BF16 {
			zeroRank = "bf16_" + zeroRank
		}
		s.addStream(zeroRank+"_optim_states.pt", s.optimizer) // flat buffers
	}
}

// addDeepSpeedLayers adds the files of experts and pipeline layers, and returns the weights that are left.
func (s *shardState) addDeepSpeedLayers(rank string) []model.Piece {
	var experts, dense []model.Piece
	for _, piece := range s.weights {
		if piece.Expert >= 0 {
			experts = append(experts, piece)
		} else {
			dense = append(dense, piece)
		}
	}
	s.addEach(experts, func(piece model.Piece) string {
		return fmt.Sprintf("layer_%d_expert_%d_%s_model_states.pt", piece.Layer-1, piece.Expert, rank)
	})
	if s.divided.PP == 1 {
		return dense
	}
	s.addEach(dense, func(piece model.Piece) string {
		return fmt.Sprintf("layer_%02d-model_%02d-model_states.pt", piece.Layer, s.at.Tensor)
	})
	return nil
}

// dcp deals tensors to the thread that has least so far; each thread has a file.
func (s *shardState) dcp(shard int) {
	dealt, loads := make([][]model.Piece, s.Threads), make([]int64, s.Threads)
	for _, piece := range slices.Concat(s.weights, s.optimizer) {
		if !piece.Repeat {
			thread := slices.Index(loads, slices.Min(loads))
			dealt[thread] = append(dealt[thread], piece)
			loads[thread] += piece.Bytes
		}
	}
	for thread, pieces := range dealt {
		if !s.add(fmt.Sprintf("__%d_%d.distcp", shard, thread), pieces) {
			continue
		}
		file := &s.files[len(s.files)-1]
		framed := make([]int64, 0, 3*len(file.Calls))
		for _, bytes := range file.Calls {
			framed = append(framed, dcpPrefixBytes, bytes, dcpSuffixBytes)
			file.Bytes += dcpPrefixBytes + dcpSuffixBytes
		}
		file.Calls = framed
	}
}
