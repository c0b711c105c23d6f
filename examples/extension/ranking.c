/* An extension module whose one function calls back into Python. */
#include <Python.h>

/* Returns -1, with an exception set, if the key fails. */
static int score_item(PyObject *key, PyObject *item, double *score)
{
	PyObject *result = PyObject_CallFunctionObjArgs(key, item, NULL);

	if (!result)
		return -1;
	*score = PyFloat_AsDouble(result);
	Py_DECREF(result);
	return PyErr_Occurred() ? -1 : 0;
}

static PyObject *ranking_best(PyObject *module, PyObject *arguments)
{
	PyObject *items, *key, *best = Py_None;
	double best_score = 0, score;

	(void)module;
	if (!PyArg_ParseTuple(arguments, "O!O", &PyTuple_Type, &items, &key))
		return NULL;
	for (Py_ssize_t i = 0; i < PyTuple_Size(items); i++) {
		PyObject *item = PyTuple_GetItem(items, i);

		if (score_item(key, item, &score) < 0)
			return NULL;
		if (i == 0 || score > best_score) {
			best = item;
			best_score = score;
		}
	}
	return Py_BuildValue("O", best);
}

static PyMethodDef methods[] = {
	{ "best", ranking_best, METH_VARARGS, "best(items, key): the item with the highest key" },
	{ 0 },
};

static PyModuleDef definition = { PyModuleDef_HEAD_INIT, .m_name = "ranking",
				  .m_methods = methods };

PyMODINIT_FUNC PyInit_ranking(void);

PyMODINIT_FUNC PyInit_ranking(void)
{
	return PyModuleDef_Init(&definition);
}
