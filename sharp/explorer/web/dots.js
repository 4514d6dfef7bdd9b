// Draws the dots with WebGL.

const VERTEX = `
attribute vec2 place;
attribute vec4 colour;
uniform vec2 centre, stretch;
uniform mediump float size;
varying lowp vec4 tint;
void main() {
  gl_Position = vec4((place - centre) * stretch, 0.0, 1.0);
  gl_PointSize = size + 1.0;
  tint = vec4(colour.rgb, 1.0) * colour.a * 0.92;
}`;
const FRAGMENT = `
precision mediump float;
uniform float size;
varying lowp vec4 tint;
void main() {
  gl_FragColor = tint * clamp(0.5 * size + 0.5 - (size + 1.0) * length(gl_PointCoord - 0.5), 0.0, 1.0);
}`;

export class Dots {
  #sent = {};
  #emulated = false;

  constructor(canvas, redraw) {
    this.gl = canvas.getContext("webgl2", { antialias: false, depth: false });
    // A browser takes contexts away when a notebook has many of them.
    canvas.addEventListener("webglcontextlost", (event) => (event.preventDefault(), redraw()));
    canvas.addEventListener("webglcontextrestored", () => (this.#prepare(), redraw()));
    if (this.works) this.#prepare();
  }

  get works() {
    return Boolean(this.gl) && !this.gl.isContextLost();
  }

  /** Whether drawing takes the processor, which the projection needs too. */
  get inSoftware() {
    return !this.works || this.#emulated;
  }

  /** `order` holds the items to draw, and `size` is their diameter in CSS pixels. */
  draw(places, colours, order, camera, size) {
    const { gl, program, buffers } = this;
    gl.viewport(0, 0, gl.drawingBufferWidth, gl.drawingBufferHeight);
    gl.clear(gl.COLOR_BUFFER_BIT);
    for (const [name, data] of Object.entries({ place: places, colour: colours, order })) {
      if (name !== "place" && this.#sent[name] === data) continue;
      const target = name === "order" ? gl.ELEMENT_ARRAY_BUFFER : gl.ARRAY_BUFFER;
      gl.bindBuffer(target, buffers[name]);
      gl.bufferData(target, (this.#sent[name] = data), gl.DYNAMIC_DRAW);
    }
    const uniform = (name) => gl.getUniformLocation(program, name);
    gl.uniform2f(uniform("centre"), camera.x, camera.y);
    gl.uniform2f(
      uniform("stretch"),
      (2 * camera.scale) / camera.width,
      (2 * camera.scale) / camera.height,
    );
    gl.uniform1f(uniform("size"), (size * gl.drawingBufferWidth) / camera.width);
    gl.drawElements(gl.POINTS, order.length, gl.UNSIGNED_INT, 0);
  }

  release() {
    this.gl?.getExtension("WEBGL_lose_context")?.loseContext();
  }

  #prepare() {
    const { gl } = this;
    const renderer =
      gl.getExtension("WEBGL_debug_renderer_info")?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER;
    this.#emulated = /swiftshader|llvmpipe|basic render|software/i.test(gl.getParameter(renderer));
    const program = (this.program = gl.createProgram());
    for (const [kind, source] of [
      [gl.VERTEX_SHADER, VERTEX],
      [gl.FRAGMENT_SHADER, FRAGMENT],
    ]) {
      const shader = gl.createShader(kind);
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
    }
    gl.linkProgram(program);
    gl.useProgram(program);
    this.#sent = {};
    this.buffers = {
      place: gl.createBuffer(),
      colour: gl.createBuffer(),
      order: gl.createBuffer(),
    };
    for (const [name, ...layout] of [
      ["place", 2, gl.FLOAT, false],
      ["colour", 4, gl.UNSIGNED_BYTE, true],
    ]) {
      const location = gl.getAttribLocation(program, name);
      gl.bindBuffer(gl.ARRAY_BUFFER, this.buffers[name]);
      gl.enableVertexAttribArray(location);
      gl.vertexAttribPointer(location, ...layout, 0, 0);
    }
    gl.enable(gl.BLEND);
    gl.blendFunc(gl.ONE, gl.ONE_MINUS_SRC_ALPHA);
  }
}

/** The same picture, more slowly, where there is no WebGL: on many remote desktops, for one. */
export function paintDots(pen, places, colours, order, camera, size) {
  for (const item of order) {
    const [red, green, blue, alpha] = colours.subarray(4 * item, 4 * item + 4);
    pen.fillStyle = `rgb(${red} ${green} ${blue} / ${alpha / 255})`;
    pen.beginPath();
    pen.arc(...camera.toScreen(places[2 * item], places[2 * item + 1]), size / 2, 0, 2 * Math.PI);
    pen.fill();
  }
}
