// Strokes on a 2-D canvas.

export function trace(pen, camera, corners, [right, up] = [0, 0]) {
  pen.beginPath();
  for (let index = 0; index < corners.length; index += 2) {
    pen.lineTo(...camera.toScreen(corners[index] + right, corners[index + 1] + up));
  }
}

export function stroke(pen, colour, width, dashes = []) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: width });
  pen.setLineDash(dashes);
  pen.stroke();
}

export function ring(pen, [left, top], radius) {
  pen.beginPath();
  pen.arc(left, top, radius, 0, 2 * Math.PI);
}
