# Plays the clips in jobs.json as a game does, with root motion moving the character, and writes played.json.
extends SceneTree


func _initialize() -> void:
	await process_frame
	var results := []
	for job: Dictionary in JSON.parse_string(FileAccess.get_file_as_string("res://jobs.json")):
		results.append(play(job))
	var file := FileAccess.open("res://played.json", FileAccess.WRITE)
	file.store_string(JSON.stringify(results))
	file.close()
	quit()


func first_of(scene: Node, type: String) -> Node:
	return scene.find_children("*", type, true, false).front()


func play(job: Dictionary) -> Dictionary:
	var character: Node3D = load("res://" + job.character).instantiate()
	var clips: Node = load("res://" + job.clips).instantiate()
	root.add_child(character)
	var skeleton: Skeleton3D = first_of(character, "Skeleton3D")
	var player: AnimationPlayer = first_of(character, "AnimationPlayer")
	var library: AnimationLibrary = first_of(clips, "AnimationPlayer").get_animation_library("")
	player.remove_animation_library("")
	player.add_animation_library("clips", library)
	var tops := Array(skeleton.get_parentless_bones()).map(skeleton.get_bone_name)
	var result := {"tops": tops, "meshes": clips.find_children("*", "MeshInstance3D").size(), "path": [], "joints": {}}
	result.loops = []
	player.root_motion_track = NodePath("%s:%s" % [character.get_path_to(skeleton), tops[0]])
	player.callback_mode_process = AnimationMixer.ANIMATION_CALLBACK_MODE_PROCESS_MANUAL
	for part: Dictionary in job.parts:
		var clip: String = "clips/" + part.clip
		if not player.has_animation(clip):
			break
		result.loops.append(player.get_animation(clip).loop_mode == Animation.LOOP_LINEAR)
		player.play(clip)
		for frame in int(part.frames):
			# A hair short at the end, since a player that stops there reports no root motion for its last step.
			player.advance((1.0 - 0.001 * float(frame == part.frames - 1)) / job.fps if frame else 0.0)
			# As the manual has it, under AnimationMixer.get_root_motion_position.
			character.quaternion *= player.get_root_motion_rotation()
			var facing := player.get_root_motion_rotation_accumulator().inverse() * character.quaternion
			character.position += facing * player.get_root_motion_position()
			result.path.append(in_blender_axes(character.position))
			for bone in skeleton.get_bone_count():
				var place := skeleton.global_transform * skeleton.get_bone_global_pose(bone).origin
				result.joints.get_or_add(skeleton.get_bone_name(bone), []).append(in_blender_axes(place))
	character.free()
	clips.free()
	return result


func in_blender_axes(point: Vector3) -> Array:
	return [point.x, -point.z, point.y]
