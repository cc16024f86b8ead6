// Holds exports to the Khronos validator, and plays them in three.js against the joint positions that Blender showed.
//   node check.mjs FILE.expected.json...
import { readFileSync } from "node:fs";
import validator from "gltf-validator";
import { AnimationMixer, LoadingManager, LoopOnce, PropertyBinding, Texture, Vector3 } from "three";
import { FBXLoader } from "three/addons/loaders/FBXLoader.js";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

const TOLERANCE = 0.001; // of the body's size

console.warn = () => {}; // the FBX loader's remarks on Z-up files and on vertices with many weights
// Node cannot decode pictures, and joints do not need them.
globalThis.window = globalThis.self = globalThis;
const withoutPictures = new LoadingManager().addHandler(/./, { path: "", setPath() {}, load: () => new Texture() });

async function load(path, bytes) {
  const buffer = bytes.buffer.slice(bytes.byteOffset, bytes.byteOffset + bytes.byteLength);
  if (path.endsWith(".fbx")) {
    const scene = new FBXLoader(withoutPictures).parse(buffer, "");
    scene.quaternion.identity(); // the loader stands a Z-up file upright, and the file's own axes are under test
    return { scene, animations: scene.animations };
  }
  const loader = new GLTFLoader().register(() => ({ name: "no pictures", loadTexture: async () => new Texture() }));
  return loader.parseAsync(buffer, "");
}

// An engine preset starts each clip at the origin, facing the front. This takes that turn and shift on the floor out.
function align(pairs, up) {
  for (const side of [0, 1]) {
    const middle = pairs.reduce((sum, pair) => sum.add(pair[side]), new Vector3()).divideScalar(pairs.length);
    middle.projectOnPlane(up);
    for (const pair of pairs) pair[side].sub(middle);
  }
  let [sine, cosine] = [0, 0];
  for (const [played, shown] of pairs) {
    sine += played.clone().cross(shown).dot(up);
    cosine += played.clone().projectOnPlane(up).dot(shown);
  }
  for (const [played] of pairs) played.applyAxisAngle(up, Math.atan2(sine, cosine));
}

function largestGap({ scene, animations }, { clips, up }) {
  let largest = 0;
  for (const [name, shots] of Object.entries(clips)) {
    const clip = animations.find((animation) => animation.name.replace(/-loop$/, "") === name);
    if (!clip) throw new Error(`it has no clip "${name}", only ${animations.map((animation) => animation.name)}`);
    const mixer = new AnimationMixer(scene);
    const found = [];
    for (const { time, joints } of shots) {
      Object.assign(mixer.clipAction(clip).reset().setLoop(LoopOnce).play(), { clampWhenFinished: true });
      mixer.setTime(time);
      for (const [joint, place] of Object.entries(joints)) {
        const bone = scene.getObjectByName(PropertyBinding.sanitizeNodeName(joint));
        if (!bone) throw new Error(`it has no joint "${joint}"`);
        found.push([bone.getWorldPosition(new Vector3()), new Vector3(...place)]);
      }
    }
    mixer.stopAllAction();
    if (up) align(found, new Vector3(...up).normalize());
    for (const [played, shown] of found) largest = Math.max(largest, played.distanceTo(shown));
  }
  return largest;
}

async function check(path) {
  const bytes = readFileSync(path);
  const expected = JSON.parse(readFileSync(`${path}.expected.json`, "utf8"));
  if (path.endsWith(".glb")) {
    const { issues } = await validator.validateBytes(new Uint8Array(bytes));
    const error = issues.messages.find((message) => message.severity === 0);
    if (issues.numErrors) throw new Error(`the validator finds ${issues.numErrors} errors: ${JSON.stringify(error)}`);
  }
  const gap = largestGap(await load(path, bytes), expected) / expected.size;
  const figure = `joints are off by ${(100 * gap).toFixed(4)}% of the body's size`;
  if (!(gap <= TOLERANCE)) throw new Error(figure);
  return figure;
}

const paths = process.argv.slice(2).map((path) => path.replace(/\.expected\.json$/, ""));
let failed = 0;
for (const path of paths) {
  const label = path.split("/").slice(-2).join("/");
  try {
    console.log(`ok   ${label}: ${await check(path)}`);
  } catch (error) {
    console.log(`FAIL ${label}: ${error.message}`);
    failed += 1;
  }
}
console.log(`${paths.length - failed} passed, ${failed} failed`);
process.exit(failed || !paths.length ? 1 : 0);
