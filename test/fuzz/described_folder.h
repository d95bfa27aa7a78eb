/*
 * described_folder.h
 *		A Hugging Face folder as a JSON object, with a member for each file.
 *
 * A string is the file's text.  A safetensors file is given by its header, in which a tensor
 *without "data_offsets" gets those that follow the tensor before.
 */
#ifndef INFER_DESCRIBED_FOLDER_H
#define INFER_DESCRIBED_FOLDER_H

#include "test/fuzz/fuzz.h"
#include "test/unit/scratch_folder.h"

/* Passes over the names that no model's file has. */
extern void write_described_folder(const Json *description, const ScratchFolder *folder);

#endif
