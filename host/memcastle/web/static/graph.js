// While a node of the picture is under the pointer or has the focus, fade all that is not tied to it.

for (const picture of document.querySelectorAll(".graph-picture")) {
  const onEnter = (event) => highlight(picture, event.target.closest(".graph-node")?.dataset.entity);
  const onLeave = () => highlight(picture, undefined);
  picture.addEventListener("pointerover", onEnter);
  picture.addEventListener("focusin", onEnter);
  picture.addEventListener("pointerleave", onLeave);
  picture.addEventListener("focusout", onLeave);
}

/** Bring out an entity's arrows and the nodes at their ends or, without an entity, show all alike. */
function highlight(picture, entity) {
  const tied = new Set([entity]);
  for (const arrow of picture.querySelectorAll(".graph-arrow")) {
    const ends = arrow.dataset.ends.split(" ");
    const isTied = ends.includes(entity);
    if (isTied) ends.forEach((end) => tied.add(end));
    arrow.classList.toggle("faded", Boolean(entity) && !isTied);
  }
  for (const node of picture.querySelectorAll(".graph-node")) {
    node.classList.toggle("faded", Boolean(entity) && !tied.has(node.dataset.entity));
  }
}
